package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"example.com/payments/internal/db"
	"example.com/payments/internal/kafka"
)

// Entry is a change to a balance, and the value of a record in the topic ledger.
type Entry struct {
	Cause     string `json:"cause"` // the id of the event
	Reference string `json:"reference"`
	Account   string `json:"account"`
	Amount    int64  `json:"amount"`
	Balance   int64  `json:"balance"` // after the change
}

// pay needs no check for a resent event, which never reaches a handler.
func pay(ctx context.Context, tx kafka.Tx, e Entry) ([]kafka.Event, error) {
	if e.Account == "" {
		return nil, kafka.Permanent(fmt.Errorf("%s has no account", e.Reference))
	}
	added, err := db.New(tx).AddPayment(ctx, db.AddPaymentParams{Reference: e.Reference, Account: e.Account, Amount: e.Amount})
	if err != nil {
		return nil, err
	}
	if added == 0 {
		return nil, kafka.Permanent(fmt.Errorf("an earlier event has paid %s", e.Reference))
	}
	return post(ctx, tx, e, "paid")
}

func undo(ctx context.Context, tx kafka.Tx, e Entry) ([]kafka.Event, error) {
	payment, err := db.New(tx).UndoPayment(ctx, e.Reference)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, kafka.Permanent(fmt.Errorf("%s was never paid, or is undone already", e.Reference))
	}
	if err != nil {
		return nil, err
	}
	e.Account, e.Amount = payment.Account, -payment.Amount
	return post(ctx, tx, e, "undone")
}

// post changes the balance. Its events are published if and only if that commits.
func post(ctx context.Context, tx kafka.Tx, e Entry, action string) (_ []kafka.Event, err error) {
	if e.Balance, err = db.New(tx).AddToBalance(ctx, db.AddToBalanceParams{Account: e.Account, Amount: e.Amount}); err != nil {
		return nil, err
	}
	entry, err := json.Marshal(e)
	return []kafka.Event{
		{Topic: kafka.TopicLedger, Key: []byte(e.Account), Value: entry},
		{Topic: kafka.TopicAudit, Key: []byte(e.Reference), Value: fmt.Appendf(nil, "%s %s by event %s", e.Reference, action, e.Cause)},
	}, err
}
