package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle does the job's work.
func (a *App) Handle(_ context.Context, msg kafka.Message[Deposit]) error {
	meter.Handle(msg.Value.Amount)
	return nil
}
