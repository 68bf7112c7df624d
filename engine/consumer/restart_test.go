package consumer_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

// stopBehindStuck handles all of a partition's 1,000 records but every tenth, and stops.
func stopBehindStuck(t *testing.T, cfg consumer.Config) {
	var handled brokertest.List[int64]
	stop := run(t, cfg, func(ctx context.Context, a *consumer.Attempt) error {
		if a.Record.Offset%10 == 5 {
			return errors.New("stuck")
		}
		return consumertest.Collect(&handled)(ctx, a)
	})
	awaitLen(t, &handled, 900)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
}

func TestRestartBehindAStuckRecord(t *testing.T) {
	recommit := func(offset int64, change func(string) string) func(*testing.T, *brokertest.Broker, consumer.Config) {
		return func(t *testing.T, b *brokertest.Broker, _ consumer.Config) {
			var offsets kadm.Offsets
			offsets.Add(kadm.Offset{Topic: topic, At: offset, LeaderEpoch: -1, Metadata: change(b.GroupInfo(group).Commits[topic][0].Metadata)})
			if err := kadm.NewClient(b.Client()).CommitAllOffsets(t.Context(), group, offsets); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, c := range map[string]struct {
		between func(*testing.T, *brokertest.Broker, consumer.Config)
		runs    int
	}{
		"repeats nothing":               {func(*testing.T, *brokertest.Broker, consumer.Config) {}, 100},
		"repeats after a damaged list":  {recommit(5, func(text string) string { return text[:len(text)-9] }), 995},
		"repeats after a moved offset":  {recommit(2, func(text string) string { return text }), 998},
		"repeats after version 1 of it": {recommit(5, func(string) string { return "kgen/1 partitions=1" }), 995},
		"repeats after a rewind": {func(t *testing.T, _ *brokertest.Broker, cfg consumer.Config) {
			to, _ := consumer.ParseTarget("0:5")
			plan, err := consumer.PlanRewind(t.Context(), cfg, to, 0)
			if err != nil {
				t.Fatal(err)
			}
			if err := plan.Apply(t.Context()); err != nil {
				t.Fatal(err)
			}
		}, 995},
	} {
		t.Run(name, func(t *testing.T) {
			b, cfg := setUp(t, 1, 1000)
			cfg.ListsFinished = true
			stopBehindStuck(t, cfg)
			c.between(t, b, cfg)
			var handled brokertest.List[int64]
			run(t, cfg, consumertest.Collect(&handled))
			b.AwaitCommit(group, topic, 0, 1000)
			if handled.Len() != c.runs || !slices.Contains(handled.All(), 995) {
				t.Errorf("%d records ran, want %d", handled.Len(), c.runs)
			}
		})
	}
}

func TestListShrinksToWhatTheBrokersAllow(t *testing.T) {
	b, cfg := setUp(t, 1, 1000)
	cfg.ListsFinished = true
	b.ControlKey(int16(kmsg.OffsetCommit), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		req := r.(*kmsg.OffsetCommitRequest)
		if len(*req.Topics[0].Partitions[0].Metadata) <= 128 {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.OffsetCommitResponse)
		resp.Topics = []kmsg.OffsetCommitResponseTopic{{
			Topic: req.Topics[0].Topic, TopicID: req.Topics[0].TopicID,
			Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.OffsetMetadataTooLarge.Code}},
		}}
		return resp, nil, true
	})
	stopBehindStuck(t, cfg)
	b.AwaitCommit(group, topic, 0, 5)
	var handled brokertest.List[int64]
	run(t, cfg, consumertest.Collect(&handled))
	b.AwaitCommit(group, topic, 0, 1000)
	if ran := handled.All(); slices.Contains(ran, 6) || !slices.Contains(ran, 15) || !slices.Contains(ran, 999) {
		t.Errorf("the oldest finished records should be skipped, and the newest repeated: %v", ran)
	}
}
