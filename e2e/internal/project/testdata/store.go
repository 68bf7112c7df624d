package app

import (
	"context"
	"database/sql"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func (a *App) Handle(ctx context.Context, tx kafka.Tx, msg kafka.Message[Deposit]) error {
	call := probe.Call{ID: msg.ID, Partition: msg.Partition, Offset: msg.Offset, Key: string(msg.Key), Attempt: msg.Attempt, Log: a.log, Permanent: kafka.Permanent}
	call.Query = func(query string) *sql.Row { return tx.QueryRowContext(ctx, query) }
	return call.Around(ctx, func() error { return a.starter(ctx, tx, msg) })
}
