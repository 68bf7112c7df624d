package retry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// appendTries is how often an update is written before its writer gives up for now. Only
// another record, such as a wake, makes a second try necessary.
const appendTries = 4

// An ownedLog is a partition's log in the hands of its owner. It is a consumer.QueueLog.
type ownedLog struct {
	partition
	owner string
	voids []span // it does not change once the log is taken

	end    atomic.Int64
	oldest atomic.Int64 // as in the last update that was confirmed

	// turn is held for each use of the fields below.
	turn   client.Mutex
	next   int64 // the offset after the last record that the owner knows of
	unsure bool  // there may be records from next on
	lost   error // why it is no longer the owner
	woken  []uint64

	trimming client.Mutex
	trimmed  int64
}

// take claims the partition, and loads it. For end, see consumer.Queue.
func (p partition) take(ctx context.Context, end int64) (consumer.Taken, error) {
	l := &ownedLog{partition: p, owner: rand.Text()}
	claimed, err := p.produce(ctx, kindClaim, []byte(l.owner))
	if err != nil {
		return consumer.Taken{}, err
	}
	l.next = claimed[0] + 1
	if end == consumer.WholeLog || end > l.next { // it is beyond the log if that has lost a part
		end = l.next
	}
	found, err := p.load(ctx, end, l.next)
	if err != nil {
		return consumer.Taken{}, err
	}

	taken := consumer.Taken{Log: l, Keys: slices.Collect(maps.Values(found.keys))}
	if found.last != nil {
		taken.Reached, taken.Incomplete, l.voids = found.last.to, found.last.oldest < found.start, found.last.voids
		l.oldest.Store(found.last.oldest)
	}
	l.end.Store(taken.Reached)
	if !found.undone && !taken.Incomplete {
		return taken, nil
	}

	// Say at once what no longer counts, for other readers and for the next owner.
	if found.undone {
		l.voids = append(l.voids, span{end, l.next})
	}
	update := consumer.Update{Oldest: consumer.ThisUpdate}
	for i := range taken.Keys {
		k := &taken.Keys[i]
		k.From = max(k.From, found.start)
		if update.Oldest == consumer.ThisUpdate || k.From < update.Oldest {
			update.Oldest = k.From
		}
	}
	_, err = l.Append(ctx, update)
	return taken, err
}

// End implements consumer.QueueLog.
func (l *ownedLog) End() int64 { return l.end.Load() }

func (l *ownedLog) inTurn(do func() error) error {
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.lost != nil {
		return l.lost
	}
	err := l.explain(do())
	if errors.Is(err, errTruncated) {
		l.cfg.ReportLoss("data loss: the retry topic was truncated, and records that waited in it may be gone", "topic", l.topic, "partition", l.number)
	}
	if errors.Is(err, consumer.ErrRejoin) || errors.Is(err, consumer.ErrFatal) {
		l.lost = err
	}
	return err
}

// Append implements consumer.QueueLog.
func (l *ownedLog) Append(ctx context.Context, u consumer.Update) (at int64, _ error) {
	voids := slices.DeleteFunc(slices.Clone(l.voids), func(s span) bool { return u.Oldest == consumer.ThisUpdate || s.to <= u.Oldest })
	parts := slices.Collect(slices.Chunk(encodeUpdate(u, voids), pieceBytes))
	err := l.inTurn(func() error {
		for range appendTries {
			if l.unsure {
				if err := l.catchUp(ctx, patience); err != nil {
					return err
				}
			}
			at = l.next
			if stored, err := l.write(ctx, parts); stored || err != nil {
				return err
			}
		}
		return errors.New("another program keeps writing to the retry topic")
	})
	if err != nil {
		return 0, err
	}
	l.end.Store(at + int64(len(parts)))
	if u.Oldest == consumer.ThisUpdate {
		u.Oldest = at
	}
	l.oldest.Store(u.Oldest)
	return at, nil
}

// write reports whether the pieces of an update were stored from l.next on.
func (l *ownedLog) write(ctx context.Context, parts [][]byte) (bool, error) {
	values, id := make([][]byte, len(parts)), mathrand.Uint64()
	for i, part := range parts {
		values[i] = piece{id, l.next, int64(i), int64(len(parts)), part}.encode()
	}
	l.unsure = true
	offsets, err := l.produce(ctx, kindUpdate, values...)
	if err != nil {
		return false, err
	}
	for i, offset := range offsets {
		if offset < l.next {
			return false, errTruncated
		}
		if offset != l.next+int64(i) {
			return false, nil
		}
	}
	l.next, l.unsure = l.next+int64(len(parts)), false
	return true, nil
}

// catchUp reads the records that the owner does not know of. If that takes longer than limit, the
// next call goes on from where this one stopped.
func (l *ownedLog) catchUp(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r := reader{partition: l.partition, at: l.next, end: logEnd}
	err := r.each(ctx, func(it item) error {
		if it.claim != nil && string(it.claim) != l.owner {
			return errTaken
		}
		if it.wake != nil {
			l.woken = append(l.woken, it.wake.ids...)
		}
		return nil
	})
	if r.skipped {
		return errTaken // its claim may have been among them
	}
	l.next = r.at
	return err
}

// Woken implements consumer.QueueLog.
func (l *ownedLog) Woken(ctx context.Context) (ids []uint64, _ error) {
	err := l.inTurn(func() error {
		err := l.catchUp(ctx, time.Second) // a commit may be waiting for its turn
		ids, l.woken = l.woken, nil
		return err
	})
	return ids, err
}

// Trim implements consumer.QueueLog. It keeps what is needed to load the log as it was at any
// time within the queue's history.
func (l *ownedLog) Trim(ctx context.Context) error {
	l.trimming.Lock()
	defer l.trimming.Unlock()
	before := l.oldest.Load()
	if before > l.trimmed && l.history > 0 {
		then, err := l.offsetAt(ctx, time.Now().Add(-l.history).UnixMilli())
		if err != nil {
			return err
		}
		last, err := l.lastUpdate(ctx, l.trimmed, min(then, l.End()))
		if err != nil || last == nil {
			return err
		}
		before = min(before, last.oldest)
	}
	if before <= l.trimmed {
		return nil
	}
	switch err := l.deleteBefore(ctx, before); {
	case errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.PolicyViolation):
		l.cannotTrim.Do(func() {
			l.cfg.Log.Warn("the retry topic will only grow: grant this service DELETE on it, and set its cleanup.policy to delete", "topic", l.topic, "error", err)
		})
	case err != nil:
		return fmt.Errorf("deleting old records of %s: %w", l.topic, err)
	}
	l.trimmed = before
	return nil
}
