package app

import (
	"context"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func (a *App) Handle(ctx context.Context, cmds *kafka.Commands, msg kafka.Message[Deposit]) error {
	call := probe.Call{ID: msg.ID, Partition: msg.Partition, Offset: msg.Offset, Key: string(msg.Key), Attempt: msg.Attempt, Log: a.log, Permanent: kafka.Permanent}
	return call.Around(ctx, func() error { return a.starter(ctx, cmds, msg) })
}
