// Package app keeps each customer's balance from their orders and refunds.
package app

import (
	"context"
	"encoding/json"
	"log/slog"

	"example.com/payments/internal/db"
	"example.com/payments/internal/kafka"
)

// App has no dependencies: each handler is given its transaction.
type App struct{}

func Configure(*kafka.Config) error                   { return nil }
func New(context.Context, *slog.Logger) (*App, error) { return &App{}, nil }
func (*App) Close() error                             { return nil }

func (*App) Run(ctx context.Context, _ *kafka.Service) error {
	<-ctx.Done()
	return nil
}

// Migrate creates the service's own tables.
func Migrate(ctx context.Context, tx kafka.Tx) error {
	_, err := tx.Exec(ctx, db.Schema)
	return err
}

func decode[E any](r kafka.Record) (e E, err error) {
	err = json.Unmarshal(r.Value, &e)
	return e, err
}
