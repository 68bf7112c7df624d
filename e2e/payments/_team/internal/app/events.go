package app

import (
	"context"

	"example.com/payments/internal/kafka"
)

// Order is an event of the topic orders, whose key is the order's id. So an order is
// placed before it is cancelled. A cancellation has only the id.
type Order struct {
	ID      string `json:"order_id"`
	Account string `json:"account"`
	Total   int64  `json:"total"`
}

// Refund is the same for the topic refunds.
type Refund struct {
	ID      string `json:"refund_id"`
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
}

func (*App) DecodeOrderPlaced(r kafka.Record) (Order, error)     { return decode[Order](r) }
func (*App) DecodeOrderCancelled(r kafka.Record) (Order, error)  { return decode[Order](r) }
func (*App) DecodeRefundIssued(r kafka.Record) (Refund, error)   { return decode[Refund](r) }
func (*App) DecodeRefundReversed(r kafka.Record) (Refund, error) { return decode[Refund](r) }

func (*App) HandleOrderPlaced(ctx context.Context, tx kafka.Tx, msg kafka.Message[Order]) ([]kafka.Event, error) {
	return pay(ctx, tx, Entry{Cause: msg.ID, Reference: "order/" + msg.Value.ID, Account: msg.Value.Account, Amount: -msg.Value.Total})
}

func (*App) HandleOrderCancelled(ctx context.Context, tx kafka.Tx, msg kafka.Message[Order]) ([]kafka.Event, error) {
	return undo(ctx, tx, Entry{Cause: msg.ID, Reference: "order/" + msg.Value.ID})
}

func (*App) HandleRefundIssued(ctx context.Context, tx kafka.Tx, msg kafka.Message[Refund]) ([]kafka.Event, error) {
	return pay(ctx, tx, Entry{Cause: msg.ID, Reference: "refund/" + msg.Value.ID, Account: msg.Value.Account, Amount: msg.Value.Amount})
}

func (*App) HandleRefundReversed(ctx context.Context, tx kafka.Tx, msg kafka.Message[Refund]) ([]kafka.Event, error) {
	return undo(ctx, tx, Entry{Cause: msg.ID, Reference: "refund/" + msg.Value.ID})
}
