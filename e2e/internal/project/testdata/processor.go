package app

import (
	"context"

	"example.com/deposits/internal/kafka"
	"example.com/deposits/internal/probe"
)

func (a *App) Handle(ctx context.Context, msg kafka.Message[Deposit]) ([]kafka.Event, error) {
	call := probe.Call{ID: msg.ID, Partition: msg.Partition, Offset: msg.Offset, Key: string(msg.Key), Attempt: msg.Attempt, Log: a.log, Permanent: kafka.Permanent}
	var events []kafka.Event
	call.Amend = func(change func(probe.Output)) {
		for i := range events {
			e := &events[i]
			change(probe.Output{Value: &e.Value, AddHeader: func(name, value string) {
				e.Headers = append(e.Headers, kafka.Header{Key: name, Value: []byte(value)})
			}})
		}
	}
	err := call.Around(ctx, func() (err error) {
		events, err = a.starter(ctx, msg)
		return err
	})
	// A failed attempt returns its events too: the engine must drop them.
	return events, err
}
