package app

import (
	"context"

	"example.com/deposits/internal/app/work"
	"example.com/deposits/internal/kafka"
)

// Run sends the job's deposits, for the handler to count.
func (a *App) Run(ctx context.Context, svc *kafka.Service) error {
	meter.Feed(func(d work.Deposit) {
		svc.SendAsync(ctx, mustEncode(d), func(_ kafka.Result, err error) { work.Must(err) })
	})
	return a.starterRun(ctx, svc)
}
