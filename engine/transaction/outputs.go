package transaction

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// A record waits for its transaction packed into bytes: its topic, key and
// value, each header's name and value, and a nil. As a kgo.Record it would take
// three times the memory, all of which the garbage collector would have to read.

// Emit leaves events for the transaction that commits a's record. It copies them.
func Emit(a *consumer.Attempt, topic string, events ...event.Event) {
	for _, e := range events {
		b := packStart(a.Outputs, &kgo.Record{Topic: topic, Key: e.Key, Value: e.Value, Headers: e.Headers}, len(e.ID))
		for _, h := range e.Headers {
			if h.Key != event.IDHeader {
				b = packHeader(b, h)
			}
		}
		b = kbin.AppendVarintString(kbin.AppendVarintString(b, event.IDHeader), e.ID)
		a.Outputs = kbin.AppendVarintBytes(b, nil)
	}
}

// Hold is a deadletter.Policy.Store that leaves the letter for the transaction,
// in place of any outputs.
func Hold(_ context.Context, a *consumer.Attempt, letter *kgo.Record) error {
	a.Outputs = pack(letter)
	return nil
}

// Add leaves a record for the transaction, after any outputs.
func Add(a *consumer.Attempt, r *kgo.Record) { a.Outputs = append(a.Outputs, pack(r)...) }

// packedFor returns those of the packed records that are for a topic.
func packedFor(topic string, packed []byte) (kept []byte) {
	for one := new(chunk); len(packed) > 0; one.reset() {
		rest, _ := one.add(packed, nil, 0)
		if one.records[0].Topic == topic {
			kept = append(kept, packed[:len(packed)-len(rest)]...)
		}
		packed = rest
	}
	return kept
}

func pack(r *kgo.Record) []byte {
	b := packStart(nil, r, 0)
	for _, h := range r.Headers {
		b = packHeader(b, h)
	}
	return kbin.AppendVarintBytes(b, nil)
}

// packStart packs r up to its headers, and makes room for those and an id.
func packStart(b []byte, r *kgo.Record, idLength int) []byte {
	const lengthsAndIDHeader = 20
	b = slices.Grow(b, len(r.Topic)+event.Size(r)+idLength+lengthsAndIDHeader)
	return kbin.AppendVarintBytes(kbin.AppendVarintBytes(kbin.AppendVarintString(b, r.Topic), r.Key), r.Value)
}

func packHeader(b []byte, h event.Header) []byte {
	return kbin.AppendVarintBytes(kbin.AppendVarintString(b, h.Key), h.Value)
}

// A chunk is the records that are sent at once. Its memory serves the next one too.
type chunk struct {
	records []kgo.Record
	headers []event.Header
	inputs  []*consumer.Output // of each record
	size    int
}

// add unpacks the first record of packed and returns the rest, unless the chunk
// would then be over limit and have more than one record.
func (c *chunk) add(packed []byte, input *consumer.Output, limit int) (rest []byte, added bool) {
	var last kgo.Record
	if n := len(c.records); n > 0 {
		last = c.records[n-1]
	} else {
		last.Timestamp = time.Now()
	}
	from := kbin.Reader{Src: packed}
	r := kgo.Record{Timestamp: last.Timestamp, Topic: text(from.VarintBytes(), last.Topic)}
	r.Key, r.Value = from.VarintBytes(), from.VarintBytes()
	first := len(c.headers)
	for name := from.VarintBytes(); name != nil; name = from.VarintBytes() {
		var likely string
		if i := len(c.headers) - first; i < len(last.Headers) {
			likely = last.Headers[i].Key
		}
		c.headers = append(c.headers, event.Header{Key: text(name, likely), Value: from.VarintBytes()})
	}
	r.Headers = slices.Clip(c.headers[first:])

	size := c.size + event.Size(&r)
	if size > limit && len(c.records) > 0 {
		return packed, false
	}
	c.records, c.inputs, c.size = append(c.records, r), append(c.inputs, input), size
	return from.Src, true
}

// text is string(b), without a copy if that is what was likely.
func text(b []byte, likely string) string {
	if string(b) == likely {
		return likely
	}
	return string(b)
}

func (c *chunk) reset() {
	clear(c.records)
	clear(c.headers)
	clear(c.inputs)
	*c = chunk{records: c.records[:0], headers: c.headers[:0], inputs: c.inputs[:0]}
}
