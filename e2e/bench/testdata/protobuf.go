package app

import (
	"context"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/schemas"
)

// Handle does the job's work.
func (a *App) Handle(_ context.Context, msg kafka.Message[*schemas.Deposit]) error {
	meter.Handle(msg.Value.Amount)
	return nil
}
