package deadletter

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// RememberReplays sees to it that a consumer's Keeper knows how far replays have
// got. Kafka forgets that after a week without one, and the next would then run
// every old letter again. It keeps trying until ctx ends.
func RememberReplays(ctx context.Context, cfg consumer.Config) {
	cfg = Replaying(cfg)
	for running := true; running; running = client.Sleep(ctx, time.Minute) {
		switch err := consumer.Adopt(ctx, cfg); {
		case err == nil, ctx.Err() != nil, errors.Is(err, consumer.ErrDenied): // the Keeper reports that
			return
		case errors.Is(err, kerr.GroupAuthorizationFailed):
			cfg.Client.Log.Warn("dlq replay will not work: grant this service READ on its group", "group", cfg.Group)
			return
		default:
			cfg.Client.Log.Warn("cannot save the position of dlq replay", "group", cfg.Group, "error", err)
		}
	}
}
