package consumer

import (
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
