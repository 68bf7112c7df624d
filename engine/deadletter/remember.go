package deadletter

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// RememberReplays copies the replay group's offsets to the consumer's Keeper, where
// that has none. Kafka forgets them after a week without a replay, and the next replay
// would then run every old letter again. After an error other than a missing
// permission, it tries again each minute until ctx ends.
func (b Backlog) RememberReplays(ctx context.Context) {
	cfg := b.Replaying()
	for running := true; running; running = client.Sleep(ctx, time.Minute) {
		switch err := consumer.Adopt(ctx, cfg); {
		case err == nil, ctx.Err() != nil, errors.Is(err, consumer.ErrDenied): // the Keeper logs a denial itself
			return
		case errors.Is(err, kerr.GroupAuthorizationFailed):
			cfg.Client.Log.Warn("dlq replay will not work: grant this service READ on its group", "group", cfg.Group)
			return
		default:
			cfg.Client.Log.Warn("cannot save the position of dlq replay", "group", cfg.Group, "error", err)
		}
	}
}
