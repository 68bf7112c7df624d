package retry

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// kindHeader gives a record's format version and kind. Records have no key, so a topic that
// was made compacted by mistake refuses them instead of dropping some.
const kindHeader = "kgen_retry"

const (
	kindUpdate = "1 update" // a piece of one
	kindClaim  = "1 claim"
	kindWake   = "1 wake"
)

// pieceBytes is the most of an update that one record holds. So a record of any size can
// wait, whatever the topic's max.message.bytes.
const pieceBytes = 256 << 10

var errDamaged = errors.New("it is cut short or damaged")

// A span is the offsets from one up to, but not including, another.
type span struct{ from, to int64 }

func within(spans []span, offset int64) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return s.from <= offset && offset < s.to })
}

type encoder []byte

func (e *encoder) int(n int64)      { *e = binary.AppendVarint(*e, n) }
func (e *encoder) id(n uint64)      { *e = binary.BigEndian.AppendUint64(*e, n) }
func (e *encoder) time(t time.Time) { e.int(t.UnixMilli()) }

// bytes keeps nil apart from empty.
func (e *encoder) bytes(b []byte) {
	if b == nil {
		e.int(-1)
		return
	}
	e.int(int64(len(b)))
	*e = append(*e, b...)
}

func (e *encoder) text(s string) {
	e.int(int64(len(s)))
	*e = append(*e, s...)
}

// A decoder returns zeros from its first error on.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(n int64) []byte {
	if n < 0 || n > int64(len(d.rest)) {
		d.rest, d.err = nil, errDamaged
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		size = -1
	}
	d.take(int64(size))
	return n
}

func (d *decoder) id() uint64 {
	var id [8]byte
	copy(id[:], d.take(8))
	return binary.BigEndian.Uint64(id[:])
}

func (d *decoder) time() time.Time { return time.UnixMilli(d.int()) }

func (d *decoder) bytes() []byte {
	if n := d.int(); n != -1 {
		return d.take(n)
	}
	return nil
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

// A piece is one record of an update.
type piece struct {
	write        uint64 // random, and the same in the pieces of one write
	start        int64  // where the first piece must be stored
	index, count int64
	data         []byte
}

func (p piece) encode() []byte {
	e := make(encoder, 0, len(p.data)+40)
	e.id(p.write)
	e.int(p.start)
	e.int(p.index)
	e.int(p.count)
	return append(e, p.data...)
}

func decodePiece(value []byte) (piece, error) {
	d := decoder{rest: value}
	p := piece{write: d.id(), start: d.int(), index: d.int(), count: d.int()}
	p.data = d.rest
	return p, d.err
}

func encodeUpdate(u consumer.Update, voids []span) []byte {
	var e, entries, entry encoder
	e.int(u.Oldest)
	e.int(int64(len(voids)))
	for _, void := range voids {
		e.int(void.from)
		e.int(void.to)
	}
	for _, k := range u.Keys {
		entries = entries[:0]
		for _, added := range k.Added {
			entry = entry[:0]
			entry.entry(added)
			entries.bytes(entry)
		}
		var state encoder
		if k.First < k.Next {
			state.state(k.KeyState)
		}
		e.id(k.ID)
		e.int(int64(k.Next))
		e.int(int64(len(k.Added)))
		e.bytes(state)
		e.bytes(entries)
	}
	return e
}

const refusedFlag, unprovenFlag = 1, 2

func (e *encoder) state(k consumer.KeyState) {
	var flags int64
	if k.Refused {
		flags |= refusedFlag
	}
	if k.Unproven {
		flags |= unprovenFlag
	}
	for _, n := range []int64{int64(k.First), k.From, k.Offset, int64(k.Attempts), flags} {
		e.int(n)
	}
	e.time(k.Since)
	e.time(k.Due)
	e.text(k.Key)
	e.text(k.Error)
}

func (e *encoder) entry(entry consumer.Entry) {
	r := entry.Record
	*e = append(*e, entry.TopicID[:]...)
	e.int(r.Offset)
	e.time(entry.Since)
	e.time(r.Timestamp)
	e.bytes(r.Key)
	e.bytes(r.Value)
	for _, h := range r.Headers {
		e.text(h.Key)
		e.bytes(h.Value)
	}
}

// An update is a stored consumer.Update, whose keys are decoded only as far as a reader needs.
type update struct {
	span   // of its pieces
	oldest int64
	voids  []span
	keys   []byte
}

func decodeUpdate(at span, data []byte) (update, error) {
	d := decoder{rest: data}
	u := update{span: at, oldest: d.int()}
	if u.oldest == consumer.ThisUpdate {
		u.oldest = at.from
	}
	for n := d.int(); n > 0 && d.err == nil; n-- {
		u.voids = append(u.voids, span{d.int(), d.int()})
	}
	u.keys = d.rest
	return u, d.err
}

// A keyPart is one key's part of an update.
type keyPart struct {
	id          uint64
	added, next uint64 // the numbers of its entries are from added up to next
	state       []byte // nil if the key is done
	entries     decoder
}

func (u update) eachKey(do func(keyPart) error) error {
	for d := (decoder{rest: u.keys}); d.more(); {
		k := keyPart{id: d.id(), next: uint64(d.int())}
		k.added, k.state, k.entries.rest = k.next-uint64(d.int()), d.bytes(), d.bytes()
		if d.err != nil {
			return d.err
		}
		if err := do(k); err != nil {
			return err
		}
	}
	return nil
}

func (k keyPart) decodeState(at int64) (consumer.KeyState, error) {
	d := decoder{rest: k.state}
	state := consumer.KeyState{ID: k.id, Next: k.next, First: uint64(d.int()), From: d.int(), Offset: d.int(), Attempts: int(d.int())}
	flags := d.int()
	state.Refused, state.Unproven = flags&refusedFlag != 0, flags&unprovenFlag != 0
	state.Since, state.Due, state.Key, state.Error = d.time(), d.time(), string(d.bytes()), string(d.bytes())
	if state.From == consumer.ThisUpdate {
		state.From = at
	}
	return state, d.err
}

// decodeEntry copies data, so that an entry does not keep its whole update in memory.
func decodeEntry(data []byte) (entry consumer.Entry, _ error) {
	d := decoder{rest: slices.Clone(data)}
	copy(entry.TopicID[:], d.take(int64(len(entry.TopicID))))
	r := &kgo.Record{Offset: d.int(), LeaderEpoch: -1}
	entry.Record, entry.Since, r.Timestamp, r.Key, r.Value = r, d.time(), d.time(), d.bytes(), d.bytes()
	for d.more() {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(d.bytes()), Value: d.bytes()})
	}
	return entry, d.err
}

// A wake makes keys due. Anyone may append one.
type wake struct {
	at  time.Time
	ids []uint64
}

func (w wake) encode() []byte {
	var e encoder
	e.time(w.at)
	for _, id := range w.ids {
		e.id(id)
	}
	return e
}

func decodeWake(value []byte) (wake, error) {
	d := decoder{rest: value}
	w := wake{at: d.time()}
	for d.more() {
		w.ids = append(w.ids, d.id())
	}
	return w, d.err
}
