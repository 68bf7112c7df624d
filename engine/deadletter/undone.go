package deadletter

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// WatchReplays logs, each minute until ctx ends, if a consumer's store has lost
// what a replay applied. Only another replay puts that back.
func WatchReplays(ctx context.Context, cfg consumer.Config) {
	cl, err := cfg.Client.New(client.Silent())
	if err != nil {
		return // the consumer fails with the same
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
