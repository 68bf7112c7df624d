package ops

import (
	"context"
	"time"
)

// askTimeout keeps a report within Prometheus's usual ten seconds, even if every
// server that it asks is silent.
const askTimeout = 2 * time.Second

// Ask gets one part of a report, within a time of its own: the brokers' outage
// must not hide the state of a store.
func Ask[T any](ctx context.Context, part func(context.Context) T) T {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return part(ctx)
}

// askKafka is Ask for a Kafka client, whose requests do not heed their context
// while they wait for a new connection.
func askKafka[T any](ctx context.Context, request func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		value, err := request(ctx)
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
