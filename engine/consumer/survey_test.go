package consumer_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
)

// restored is the Keeper of a store that has been taken back to offset 2.
type restored struct{ consumer.Keeper }

func (restored) Load(context.Context, string) (map[int32]consumer.Saved, error) {
	return map[int32]consumer.Saved{0: {Offset: 2}}, nil
}

func TestStoreIsHealedOnlyFromATopicThatIsKnownNotToBeCompacted(t *testing.T) {
	for name, c := range map[string]struct {
		policy  string
		denied  bool
		refusal string
	}{
		"not compacted": {policy: "delete", refusal: "<nil>"},
		"compacted":     {policy: "compact", refusal: "compaction may have removed records"},
		"not known":     {policy: "delete", denied: true, refusal: "grant it DescribeConfigs"},
	} {
		t.Run(name, func(t *testing.T) {
			b, cfg := setUp(t, 1, 5)
			admin := kadm.NewClient(b.Client())
			topics, err := admin.ListTopics(t.Context(), topic)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &c.policy}}, topic); err != nil {
				t.Fatal(err)
			}
			id := topics[topic].ID
			var offsets kadm.Offsets
			offsets.Add(kadm.Offset{Topic: topic, At: 5, LeaderEpoch: -1, Metadata: fmt.Sprintf("kgen/1 partitions=1 kgen/2 store=s topic=%x origin=0 moves=0", id[:4])})
			if err := admin.CommitAllOffsets(t.Context(), group, offsets); err != nil {
				t.Fatal(err)
			}
			if c.denied {
				b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
			}

			cfg.Positions = consumer.Positions{Keeper: restored{}, Recovery: consumer.ReadAgain, Store: "s"}
			standing, err := consumer.Locate(t.Context(), admin, cfg)
			if err != nil || !standing.Behind || !strings.Contains(fmt.Sprint(standing.Refusal), c.refusal) {
				t.Errorf("Locate = %+v, %v", standing, err)
			}
		})
	}
}
