package service

import (
	"context"
	"fmt"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// batching returns the consumer's settings, with those for batches if the input's
// routes handle batches.
func (r *router[T]) batching(cfg consumer.Config) consumer.Config { return cfg }

// handleAlone gives HandleBatch a batch of one.
func (c Chain[E, T]) handleAlone(ctx context.Context, lent T, msg consumer.Message[E]) ([]event.Event, error) {
	outputs, err := c.HandleBatch(ctx, lent, []consumer.Message[E]{msg})
	switch {
	case err != nil || len(outputs) == 0:
		return nil, err
	case len(outputs) != 1:
		return nil, consumer.Permanent(fmt.Errorf("the handler returned %d lists of events for 1 message: return one for each message, or none", len(outputs)))
	}
	return outputs[0], nil
}
