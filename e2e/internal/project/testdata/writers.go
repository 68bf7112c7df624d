package app

import (
	"context"
	"database/sql"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func (a *App) Run(ctx context.Context, svc *kafka.Service) error {
	outbox := probe.Outbox{DB: svc.DB(), Log: a.log, Enqueue: func(tx *sql.Tx, account string) (string, error) {
		event, err := Encode(Deposit{Account: account, Amount: 1})
		if err != nil {
			return "", err
		}
		return svc.Enqueue(ctx, tx, event)
	}}
	if err := outbox.Write(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return a.starterRun(ctx, svc)
}
