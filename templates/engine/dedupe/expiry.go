package dedupe

import (
	"context"
	"log/slog"
	"time"

	"github.com/kgen/kgen/templates/engine/client"
)

// SweepBatch is the most ids that one request removes, so that expiry never
// holds up the work.
const SweepBatch = 1000

// Expire calls sweep regularly until ctx ends. Every instance does: they remove
// the same ids, which does no harm.
func Expire(ctx context.Context, retention time.Duration, log *slog.Logger, sweep func(context.Context, time.Duration) error) {
	for client.Sleep(ctx, min(time.Minute, retention/2)) {
		sweeping, cancel := context.WithTimeout(ctx, 10*time.Minute)
		if err := sweep(sweeping, retention); err != nil && ctx.Err() == nil {
			log.Warn("cannot remove old ids", "error", err)
		}
		cancel()
	}
}
