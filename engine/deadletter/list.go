package deadletter

import (
	"context"
	"encoding/json"
	"io"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Listing says which letters to list, and how.
type Listing struct {
	Selection
	// All includes the letters that have been replayed or discarded.
	All bool
	// ByError gives a line for each kind of error, in place of one for each letter.
	ByError bool
}

// List writes JSON lines, and returns how many letters they are about. It changes nothing.
func (b Backlog) List(ctx context.Context, l Listing, out io.Writer) (count int, _ error) {
	if err := l.check(); err != nil {
		return 0, err
	}
	log := b.Consumer.Client.Log
	cl, err := b.Consumer.Client.New()
	if err != nil {
		return 0, err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	spans, refusal, err := b.measure(ctx, admin)
	if err != nil {
		return 0, err
	}
	receipts, err := b.readReceipts(ctx, admin)
	for _, doubt := range []error{refusal, err} {
		if doubt != nil {
			log.Warn("it is not certain which letters have been replayed", "error", doubt)
		}
	}

	wanted := make(map[int32]span)
	for p, s := range spans {
		if !l.All {
			s.start = s.replayed
		}
		wanted[p] = s
	}
	lines, kinds := json.NewEncoder(out), errorKinds{}
	lines.SetEscapeHTML(false)
	err = scan(ctx, b.Consumer, b.Topic(), wanted, func(letter *kgo.Record) error {
		state := receipts.stateOf(letter)
		if state == pending && letter.Offset < spans[letter.Partition].replayed {
			state = replayed
		}
		if state != pending && !l.All {
			return nil
		}
		e, picked := b.pick(ctx, l.Selection, letter, !l.ByError)
		if !picked {
			return nil
		}
		count++
		if e.Replayed, e.Discarded = state == replayed, state == discarded; l.ByError {
			kinds.add(e)
			return nil
		}
		return lines.Encode(e)
	})
	if err != nil {
		return count, err
	}
	for _, kind := range kinds.mostFirst() {
		if err := lines.Encode(kind); err != nil {
			return count, err
		}
	}
	return count, nil
}
