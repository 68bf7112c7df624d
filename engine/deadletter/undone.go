package deadletter

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// WatchReplays checks each minute, until ctx ends, whether the consumer's store has
// lost effects that a replay applied, and logs an error if so. Only another replay
// restores them.
func WatchReplays(ctx context.Context, cfg consumer.Config) {
	cl, err := cfg.Client.New(client.Silent())
	if err != nil {
		return // the consumer fails with the same error, and reports it
	}
	defer cl.Close()
	cfg = Replaying(cfg)
	for running := true; running; running = client.Sleep(ctx, time.Minute) {
		// An outage is the consumer's to report.
		if standing, err := consumer.Locate(ctx, kadm.NewClient(cl), cfg); err == nil && standing.Behind {
			cfg.Client.Log.Error("the store is behind the last replay of dead letters: run `"+cfg.Client.Name+" dlq replay` again", "topic", cfg.Topic)
		}
	}
}
