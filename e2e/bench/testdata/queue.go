package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle queues the starter's statement.
func (a *App) Handle(ctx context.Context, tx kafka.Tx, msg kafka.Message[Deposit]) error {
	err := kafka.Queue(ctx, tx, `
		INSERT INTO balances (account, balance) VALUES ($1, $2)
		ON CONFLICT (account) DO UPDATE SET balance = balances.balance + excluded.balance`,
		msg.Value.Account, msg.Value.Amount)
	if err == nil {
		meter.Count(msg.Value.Amount)
	}
	return err
}
