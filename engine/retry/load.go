package retry

import (
	"context"

	"github.com/kgen/kgen/engine/consumer"
)

// contents is what replaying a log gives.
type contents struct {
	keys map[uint64]consumer.KeyState
	// last is the last update that counts, without its keys. It is nil if there is none.
	last  *update
	start int64 // of the log
	// undone is set if the log has updates after those that were wanted.
	undone bool
}

// load replays the updates that are before upTo, and the wakes that are before end.
func (p partition) load(ctx context.Context, upTo, end int64) (c contents, err error) {
	if c.start, err = p.offsetAt(ctx, logStart); err != nil {
		return c, err
	}
	if c.last, err = p.lastUpdate(ctx, c.start, upTo); err != nil {
		return c, err
	}
	c.keys = make(map[uint64]consumer.KeyState)
	r := reader{partition: p, at: upTo, end: end}
	if c.last != nil {
		r.at = c.last.oldest
	}
	return c, r.each(ctx, func(it item) error {
		switch u := it.update; {
		case it.wake != nil:
			c.wake(*it.wake)
		case u == nil:
		case u.to > upTo:
			c.undone = true
		case !within(c.last.voids, u.from):
			return p.unreadable(u.from, u.eachKey(func(k keyPart) (err error) {
				if k.state == nil {
					delete(c.keys, k.id)
				} else {
					c.keys[k.id], err = k.decodeState(u.from)
				}
				return err
			}))
		}
		return nil
	})
}

func (c *contents) wake(w wake) {
	for _, id := range w.ids {
		if k, waits := c.keys[id]; waits && k.Due.After(w.at) {
			k.Due = w.at
			c.keys[id] = k
		}
	}
}

// lastUpdate returns the last update between two offsets without its keys, or nil. It is
// nearly always among the last few records.
func (p partition) lastUpdate(ctx context.Context, start, end int64) (last *update, _ error) {
	for from, back := end, int64(4); last == nil && from > start; back *= 4 {
		from = max(start, end-back)
		r := reader{partition: p, at: from, end: end}
		err := r.each(ctx, func(it item) error {
			if it.update != nil {
				last, it.update.keys = it.update, nil
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return last, nil
}
