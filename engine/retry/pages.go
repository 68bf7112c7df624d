package retry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// readFor is how long one Read goes on. Keys that fall due meanwhile wait for the next.
const readFor = 100 * time.Millisecond

// A filling is a page that is being filled.
type filling struct {
	consumer.Want // its Limit is what is left of it
	page          *consumer.Page
}

func (f *filling) toRead() uint64 { return f.page.First + uint64(len(f.page.Entries)) }

func isSpent(l consumer.Limit) bool { return l.Records <= 0 || l.Bytes <= 0 }

// Read implements consumer.QueueLog. All the keys share one pass over the log, which jumps
// over the parts that none of them needs. It begins with the keys that are furthest behind, so
// that those catch up with the others, and then share their reads.
func (l *ownedLog) Read(ctx context.Context, wants []consumer.Want, room consumer.Limit) ([]consumer.Page, error) {
	pages, ahead := make([]consumer.Page, len(wants)), make([]*filling, len(wants))
	for i, want := range wants {
		pages[i] = consumer.Page{First: want.First, From: want.From}
		ahead[i] = &filling{want, &pages[i]}
	}
	slices.SortFunc(ahead, func(a, b *filling) int { return cmp.Compare(a.From, b.From) })

	r, open := reader{partition: l.partition, end: l.End()}, make(map[uint64]*filling)
	for began := time.Now(); len(open)+len(ahead) > 0; {
		if len(open) == 0 {
			r.skipTo(ahead[0].From)
		}
		it, more, err := r.next(ctx)
		if err != nil {
			return nil, l.explain(err)
		}
		if !more {
			giveUp(ahead, open)
			break
		}
		u := it.update
		if u == nil || within(l.voids, u.from) {
			continue
		}
		for ; len(ahead) > 0 && ahead[0].From <= u.from; ahead = ahead[1:] {
			open[ahead[0].ID] = ahead[0]
		}
		if err := l.fill(*u, open, &room); err != nil {
			return nil, l.unreadable(u.from, err)
		}
		if isSpent(room) {
			break
		}
		if time.Since(began) >= readFor {
			for _, f := range open {
				f.page.From = u.to
			}
			break
		}
	}
	return pages, nil
}

// giveUp is for the pages that are still empty at the end of the log: their entries are lost.
func giveUp(ahead []*filling, open map[uint64]*filling) {
	for _, f := range open {
		ahead = append(ahead, f)
	}
	for _, f := range ahead {
		if len(f.page.Entries) == 0 {
			f.page.First = f.Next
		}
	}
}

// fill adds an update's entries to the open pages, and closes those that are then full.
func (l *ownedLog) fill(u update, open map[uint64]*filling, room *consumer.Limit) error {
	return u.eachKey(func(k keyPart) error {
		f := open[k.id]
		if f == nil || k.added == k.next || isSpent(*room) {
			return nil
		}
		if k.added > f.toRead() && len(f.page.Entries) == 0 {
			f.page.First = min(k.added, f.Next) // the ones before are lost
		}
		for n := k.added; n < k.next && n <= f.toRead() && f.toRead() < f.Next && !isSpent(f.Limit) && !isSpent(*room); n++ {
			data := k.entries.bytes()
			if n < f.toRead() {
				continue
			}
			entry, err := decodeEntry(data)
			if err != nil {
				return err
			}
			entry.Record.Topic, entry.Record.Partition, entry.At = l.input, l.number, u.from
			f.page.Entries = append(f.page.Entries, entry)
			for _, limit := range []*consumer.Limit{&f.Limit, room} {
				limit.Records--
				limit.Bytes -= event.Size(entry.Record)
			}
		}
		if f.page.From = u.from; f.toRead() >= k.next {
			f.page.From = u.to
		}
		if isSpent(f.Limit) || f.toRead() == f.Next || f.toRead() < k.added {
			delete(open, k.id)
		}
		return nil
	})
}
