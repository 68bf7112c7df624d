package consumer

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/internal/brokertest"
)

func TestRefusalOnStaleCommitsBecomesARejoin(t *testing.T) {
	t.Parallel()
	admin := kadm.NewClient(brokertest.Start(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "in")).Client())
	var offsets kadm.Offsets
	offsets.AddOffset("in", 0, 13, -1)
	if err := admin.CommitAllOffsets(t.Context(), "g", offsets); err != nil {
		t.Fatal(err)
	}
	for read, want := range map[int64]error{-1: ErrRejoin, 13: nil} {
		seen := evidence{commit: groupCommit{EpochOffset: kgo.EpochOffset{Offset: read}}}
		found := survey{partitions: map[int32]resumption{0: {evidence: seen}}}
		if err := (Config{Topic: "in", Group: "g"}).checkUnchanged(t.Context(), admin, found); !errors.Is(err, want) {
			t.Errorf("having read the offset %d, got %v, want %v", read, err, want)
		}
	}
}

// A rebalance may bring the new topic's partitions before the watch has looked again.
func TestAssignmentInARecreatedTopicEndsTheSession(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "in"))
	ctx, end := context.WithCancelCause(t.Context())
	defer end(nil)
	cfg := Config{Client: b.Config(), Topic: "in", Group: "g", Rule: CommitAfterHandling}
	s := &Session{Consumer: New(cfg, nil), start: Latest, alive: t.Context(), end: end}
	assign := func(partition int32) error {
		_, err := s.assign(ctx, b.Client(), map[int32]groupCommit{partition: noCommit})
		return err
	}
	if err := errors.Join(assign(0), s.checkTopicID([16]byte{}), b.DeleteTopic("in"), b.CreateTopic("in", 2, nil)); err != nil {
		t.Fatal(err)
	}
	if err := assign(1); !errors.Is(err, errRecreated) || !errors.Is(context.Cause(ctx), errRecreated) || len(s.owned()) > 0 {
		t.Errorf("assign = %v, the session ended with %v, and it owns %v", err, context.Cause(ctx), s.owned())
	}
	if err := s.checkTopicID(b.TopicInfo("in").TopicID); !errors.Is(err, errRecreated) || b.Log.Count("data loss") != 1 {
		t.Errorf("the watch then got %v, and %d losses were logged; want one", err, b.Log.Count("data loss"))
	}
}
