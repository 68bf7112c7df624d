package rig

import (
	"context"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Each of these turns one signature of a handler of messages into a handler of batches,
// so that the kill comes in the middle of a batch.

// Batch is for [Worker.Handle].
func Batch(handle func(context.Context, Message) error) func(context.Context, []Message) error {
	all := BatchIn(func(ctx context.Context, _ service.Nothing, msg Message) error { return handle(ctx, msg) })
	return func(ctx context.Context, msgs []Message) error { return all(ctx, service.Nothing{}, msgs) }
}

// BatchProcess is for [Worker.Process].
func BatchProcess(handle func(context.Context, Message) ([]event.Event, error)) func(context.Context, []Message) ([][]event.Event, error) {
	all := BatchProcessIn(func(ctx context.Context, _ service.Nothing, msg Message) ([]event.Event, error) {
		return handle(ctx, msg)
	})
	return func(ctx context.Context, msgs []Message) ([][]event.Event, error) {
		return all(ctx, service.Nothing{}, msgs)
	}
}

// BatchIn is for a handler that gets a store, such as [Worker.Credit].
func BatchIn[T any](handle func(context.Context, T, Message) error) func(context.Context, T, []Message) error {
	return func(ctx context.Context, store T, msgs []Message) error {
		for _, msg := range msgs {
			if err := handle(ctx, store, msg); err != nil {
				return err
			}
		}
		return nil
	}
}

// BatchProcessIn is for a processor that gets a store, such as [Worker.CreditAndProcess].
func BatchProcessIn[T any](handle func(context.Context, T, Message) ([]event.Event, error)) func(context.Context, T, []Message) ([][]event.Event, error) {
	return func(ctx context.Context, store T, msgs []Message) (outputs [][]event.Event, err error) {
		outputs = make([][]event.Event, len(msgs))
		for i, msg := range msgs {
			if outputs[i], err = handle(ctx, store, msg); err != nil {
				return nil, err
			}
		}
		return outputs, nil
	}
}
