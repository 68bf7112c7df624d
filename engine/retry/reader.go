package retry

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// An item is something in a log that counts. One of its fields is set.
type item struct {
	update *update
	claim  []byte // the owner's name
	wake   *wake
}

// A reader goes through a part of a log. It passes over updates that are not stored where
// their writers expected, or of which a piece is missing.
type reader struct {
	partition
	at, end int64 // the next offset to read, and the one to stop at, or logEnd
	fetched []*kgo.Record
	skipped bool // it has passed over records that were deleted
}

// skipTo moves forward.
func (r *reader) skipTo(offset int64) {
	for r.at = max(r.at, offset); len(r.fetched) > 0 && r.fetched[0].Offset < r.at; {
		r.fetched = r.fetched[1:]
	}
}

// each calls do for every item up to the end.
func (r *reader) each(ctx context.Context, do func(item) error) error {
	for {
		it, more, err := r.next(ctx)
		if err == nil && more {
			err = do(it)
		}
		if err != nil || !more {
			return err
		}
	}
}

func (r *reader) next(ctx context.Context) (_ item, more bool, _ error) {
	var last piece // of the update that is being put together
	var data []byte
	for {
		record, err := r.record(ctx)
		if record == nil {
			return item{}, false, err
		}
		var it item
		switch kind := event.Headers(record.Headers).Get(kindHeader); string(kind) {
		case "": // another program's
			continue
		case kindClaim:
			it.claim = record.Value
		case kindWake:
			it.wake = new(wake)
			*it.wake, err = decodeWake(record.Value)
		case kindUpdate:
			var p piece
			switch p, err = decodePiece(record.Value); {
			case err != nil:
			case p.start+p.index != record.Offset:
				continue
			case p.index == 0:
				last, data = p, p.data[:len(p.data):len(p.data)]
			case p.write == last.write && p.index == last.index+1:
				last, data = p, append(data, p.data...)
			default:
				continue
			}
			if err == nil && p.index+1 < p.count {
				continue
			}
			if it.update = new(update); err == nil {
				*it.update, err = decodeUpdate(span{p.start, r.at}, data)
			}
		default:
			err = fmt.Errorf("it is of kind %q: if a newer build wrote it, deploy that", kind)
		}
		return it, true, r.unreadable(record.Offset, err)
	}
}

// unreadable returns nil for nil.
func (p partition) unreadable(offset int64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: reading record %d of partition %d of %s: %w", consumer.ErrFatal, offset, p.number, p.topic, err)
}

// record returns nil at the end. It passes over what has been deleted from the log's start.
func (r *reader) record(ctx context.Context) (*kgo.Record, error) {
	for len(r.fetched) == 0 && (r.end == logEnd || r.at < r.end) {
		records, end, err := r.fetch(ctx, r.at)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			start, err := r.offsetAt(ctx, logStart)
			if err != nil {
				return nil, err
			}
			if start <= r.at {
				return nil, errTruncated
			}
			r.at, r.skipped = start, true
		case err != nil:
			return nil, err
		case r.end == logEnd:
			r.fetched, r.end = records, end
		case len(records) == 0:
			return nil, fmt.Errorf("offset %d cannot be read yet", r.at) // a new leader's high watermark may lag
		default:
			r.fetched = records
		}
	}
	if len(r.fetched) == 0 || r.fetched[0].Offset >= r.end {
		r.at = max(r.at, r.end)
		return nil, nil
	}
	record := r.fetched[0]
	r.fetched, r.at = r.fetched[1:], record.Offset+1
	return record, nil
}
