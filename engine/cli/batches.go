package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// SendBatches is Send with a transaction for every size lines, or for all of
// them if size is 0. It stops at the first batch that is not acknowledged.
func (l Lines) SendBatches(ctx context.Context, b *producer.Batcher, in io.Reader, size int) error {
	var (
		events  []event.Event
		numbers []int
		bytes   int
	)
	report := l.newReport()
	flush := func() error {
		results, err := b.SendBatch(ctx, events)
		for i, result := range results {
			report.add(numbers[i], result, err)
		}
		events, numbers, bytes = nil, nil, 0
		return err
	}
	err := l.each(ctx, in, func(next line) error {
		events, numbers = append(events, next.event), append(numbers, next.number)
		bytes += len(next.event.Key) + len(next.event.Value)
		if err := b.CheckSize(len(events), bytes); err != nil {
			return fmt.Errorf("line %d: %w: pass a smaller --batch", next.number, err)
		}
		if len(events) == size {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	} else if len(numbers) > 0 {
		err = fmt.Errorf("%w; nothing from line %d on was sent", err, numbers[0])
	}
	return errors.Join(err, report.end())
}
