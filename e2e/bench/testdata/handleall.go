package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle does the job's work, for a batch.
func (a *App) Handle(_ context.Context, msgs []kafka.Message[Deposit]) error {
	for i := range msgs {
		meter.Handle(msgs[i].Value.Amount)
	}
	return nil
}
