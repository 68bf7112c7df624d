package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle is the starter's handler, counted.
func (a *App) Handle(ctx context.Context, tx kafka.Tx, msg kafka.Message[Deposit]) error {
	err := a.starterHandle(ctx, tx, msg)
	if err == nil {
		meter.Count(msg.Value.Amount)
	}
	return err
}
