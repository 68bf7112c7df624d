package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle is the starter's handler of batches, counted.
func (a *App) Handle(ctx context.Context, tx kafka.Tx, msgs []kafka.Message[Deposit]) error {
	if err := a.starterHandle(ctx, tx, msgs); err != nil {
		return err
	}
	for _, msg := range msgs {
		meter.Count(msg.Value.Amount)
	}
	return nil
}
