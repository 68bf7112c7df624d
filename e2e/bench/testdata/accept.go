package app

import (
	"context"

	"example.com/deposits/internal/app/work"
	"example.com/deposits/internal/kafka"
)

// callers is how many transactions are open at once.
const callers = 8

// Run commits each of the job's deposits to the outbox in a transaction of its
// own, for the handler to count.
func (a *App) Run(ctx context.Context, svc *kafka.Service) error {
	deposits := make(chan work.Deposit, callers)
	for range callers {
		go func() {
			for d := range deposits {
				work.Must(Accept(ctx, svc, Deposit(d)))
			}
		}()
	}
	meter.Feed(func(d work.Deposit) { deposits <- d })
	close(deposits)
	return a.starterRun(ctx, svc)
}
