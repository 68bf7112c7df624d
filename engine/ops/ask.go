package ops

import (
	"context"
	"time"
)

// askTimeout keeps a report within Prometheus's usual ten seconds, even if every
// server that it asks is silent.
const askTimeout = 2 * time.Second

// askKafka gives up on a request after askTimeout. A Kafka client's requests ignore
// their context while they wait for a new connection.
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

// Ask gets one part of a report from a store, an outbox or a spool. Each part has its
// own timeout, so that an outage of the brokers does not hide the state of a store.
func Ask[T any](ctx context.Context, part func(context.Context) T) T {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return part(ctx)
}
