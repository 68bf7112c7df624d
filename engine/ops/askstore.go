package ops

import "context"

// Ask gets a store's part of a report, within a time of its own: the brokers'
// outage must not hide the state of a store.
func Ask[T any](ctx context.Context, part func(context.Context) T) T {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return part(ctx)
}
