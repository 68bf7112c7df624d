package deadletter

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// WatchReplays checks each minute, until ctx ends, whether the consumer's store has
// lost effects that a replay applied, and logs an error if so. Only another replay
// restores them.
func (b Backlog) WatchReplays(ctx context.Context) {
	cfg := b.Replaying()
	cl, err := cfg.Client.New(client.Silent())
	if err != nil {
		return // the consumer fails with the same error, and reports it
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	var doubted []place
	for running := true; running; running = client.Sleep(ctx, time.Minute) {
		// An outage is the consumer's to report.
		standing, err := consumer.Locate(ctx, admin, cfg)
		if err == nil && standing.Behind {
			cfg.Client.Log.Error("the store is behind the last replay of dead letters: run `"+cfg.Client.Name+" dlq replay` again", "topic", cfg.Topic)
		}
		// A replay that is running has receipts that the store has not seen yet, but not for long.
		found, _ := b.readReceipts(ctx, admin)
		found.lost = slices.DeleteFunc(found.lost, func(letter place) bool { return letter.offset < standing.Offsets[letter.partition] })
		if slices.ContainsFunc(found.lost[:min(len(found.lost), 100)], func(letter place) bool { return slices.Contains(doubted, letter) }) {
			cfg.Client.Log.Error("the store may lack the effects of dead letters that were replayed, so they are pending again: replay them", "topic", cfg.Topic, "letters", len(found.lost))
		}
		doubted = found.lost
	}
}
