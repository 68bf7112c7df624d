package app

import (
	"context"

	"example.com/deposits/internal/app/work"
	"example.com/deposits/internal/kafka"
)

// Run sends the job's deposits, and counts each when its send has ended. The
// trial checks that every one for a partition with a leader has arrived.
func (a *App) Run(ctx context.Context, svc *kafka.Service) error {
	meter.Feed(func(d work.Deposit) {
		svc.SendAsync(ctx, mustEncode(d), func(kafka.Result, error) { meter.Count(d.Amount) })
	})
	return a.starterRun(ctx, svc)
}
