package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

const (
	// idlePause comes after a read that has found no rows.
	idlePause = 50 * time.Millisecond
	// heldPause comes after a pass over the held rows that has sent none.
	heldPause = time.Second
)

// relay sends new rows, and in a second goroutine retries the held ones: those that
// could not be sent. held.go explains how rows are held, and what a lane is.
func (r Relay) relay(ctx context.Context) {
	// A batch that is under way gets a moment to finish, so that a clean stop
	// repeats nothing.
	finishing, cancel := client.Outlive(ctx, time.Second)
	defer cancel()
	defer client.Beside(ctx, func(ctx context.Context) { r.retryHeld(ctx, finishing) })()

	for limit := batchRows; ctx.Err() == nil; {
		moved, err := r.sendBatch(finishing, limit)
		if limit = batchRows; err == nil && moved > 0 {
			limit = min(batchRows, 4*moved) // of large rows, few fit in a batch
		}
		switch {
		case err != nil && ctx.Err() == nil:
			r.Log.Error("the outbox is held up", "topic", r.Topic, "error", err)
			client.Sleep(ctx, time.Second)
		case moved == 0:
			client.Sleep(ctx, idlePause)
		}
	}
}

// sendBatch returns how many rows it has sent or held.
func (r Relay) sendBatch(ctx context.Context, limit int) (moved int, err error) {
	rows, err := r.read(ctx, limit, `held_lane = 0`)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	// After the read: a lane that is free by now has sent all its earlier rows.
	held, err := r.heldLanes(ctx, rows)
	if err != nil {
		return 0, fmt.Errorf("reading the outbox: %w", err)
	}
	sent, unsendable, err := r.send(ctx, r.Producer, rows, held)
	if storeErr := errors.Join(r.remove(ctx, sent), r.hold(ctx, unsendable)); storeErr != nil {
		return 0, storeErr
	}
	return len(sent) + len(unsendable), err
}

// send returns the rows that Kafka has acknowledged, and those that cannot be sent
// or are behind such a row in its lane. It adds those lanes to held. The error is
// about the remaining rows, which stay as they are and are read again.
func (r Relay) send(ctx context.Context, p *producer.Producer, rows []row, held map[int64]bool) (sent, unsendable []row, err error) {
	var offered []row
	var events []event.Event
	for _, row := range rows {
		if row.damage != nil {
			held[row.lane], row.heldFor = true, row.damage.Error()
		}
		if held[row.lane] {
			unsendable = append(unsendable, row)
		} else {
			offered, events = append(offered, row), append(events, row.Event)
		}
	}
	errs, interrupted := p.SendEach(ctx, events)
	failing := make(map[int64]bool) // the lanes with a row that stays where it is
	for i, row := range offered {
		switch {
		case i >= len(errs):
			failing[row.lane] = true
		case errs[i] == nil:
			sent = append(sent, row)
		case failing[row.lane]:
		case producer.IsBadEvent(errs[i]) || errors.Is(errs[i], availability.ErrDown):
			held[row.lane], row.heldFor = true, errs[i].Error()
			unsendable = append(unsendable, row)
		case held[row.lane] && errors.Is(errs[i], producer.ErrBehindFailure):
			unsendable = append(unsendable, row)
		default:
			failing[row.lane], err = true, cmp.Or(err, fmt.Errorf("event %s: %w", row.ID, errs[i]))
		}
	}
	return sent, unsendable, cmp.Or(err, interrupted)
}

// retryHeld goes over the held lanes again and again, until ctx ends.
func (r Relay) retryHeld(ctx, finishing context.Context) {
	var logged time.Time
	for after, pause := int64(0), heldPause; ctx.Err() == nil; {
		rows, err := r.read(finishing, batchRows, `held_lane > ?`, after)
		if err != nil || len(rows) == 0 { // the main loop reports an outage of the database
			client.Sleep(ctx, pause)
			after, pause = 0, heldPause
			continue
		}
		sent, unsendable, err := r.send(finishing, r.Retrier, rows, make(map[int64]bool))
		removeErr, last := r.remove(finishing, sent), rows[len(rows)-1]
		if after = last.lane; removeErr == nil && len(sent) > 0 {
			if pause = 0; sent[len(sent)-1].seq == last.seq {
				after-- // the lane may have more
			}
		}
		if len(unsendable) > 0 {
			err = fmt.Errorf("row %d, event %s: %s", unsendable[0].seq, unsendable[0].ID, unsendable[0].heldFor)
		}
		if err = cmp.Or(removeErr, err); err != nil && ctx.Err() == nil && time.Since(logged) >= 10*time.Second {
			logged = time.Now()
			r.Log.Error("the outbox is held up for some keys: outbox list shows their rows", "topic", r.Topic, "error", err)
		}
	}
}
