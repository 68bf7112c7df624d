package app

import (
	"context"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func (a *App) Handle(ctx context.Context, tx kafka.Tx, msg kafka.Message[Deposit]) ([]kafka.Event, error) {
	call := probe.Call{ID: msg.ID, Partition: msg.Partition, Offset: msg.Offset, Log: a.log, Permanent: kafka.Permanent}
	var events []kafka.Event
	err := call.Around(ctx, func() (err error) {
		events, err = a.starter(ctx, tx, msg)
		return err
	})
	// A failed attempt returns its events too: the engine must drop them.
	return events, err
}
