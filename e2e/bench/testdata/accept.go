package app

import (
	"context"

	"example.com/deposits/internal/app/work"
	"example.com/deposits/internal/kafka"
)

// Run commits each of the job's deposits to the outbox, in a transaction of its own.
func (a *App) Run(ctx context.Context, svc *kafka.Service) error {
	meter.FeedConcurrently(func(d work.Deposit) error { return Accept(ctx, svc, Deposit(d)) })
	return a.starterRun(ctx, svc)
}
