package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// workerPatience is how long workers wait for a fetch. After that its records wait in a
// backoff, which leaves the workers to the records that need no fetch.
const workerPatience = 500 * time.Millisecond

// A reader is the service.SchemaReader of one topic.
type reader struct {
	client     *client
	value, key *source // nil for plain bytes
	verdicts   consumer.Verdicts
	// refused is set while verdicts may have counted a refusal. Until then it need not be told
	// of each good record, which would have all workers write to one place.
	refused atomic.Bool
	// newest has an *atomic.Int64 for each partition: about the highest offset whose schemas
	// have been found.
	newest sync.Map
}

func newReader(alive context.Context, c *client, t *topic, grace time.Duration) *reader {
	return &reader{client: c, value: newSource(alive, c, t.value, grace), key: newSource(alive, c, t.key, grace)}
}

func (r *reader) Resolve(ctx context.Context, record *kgo.Record) (service.Payload, error) {
	p, valueErr, keyErr := r.resolve(ctx, record, workerPatience)
	if err := cmp.Or(valueErr, keyErr); err != nil {
		return nil, err
	}
	if p.value.writer != nil || r.value == nil && p.key.writer != nil {
		if r.refused.Load() {
			r.refused.Store(false)
			r.verdicts.Accept()
		}
		if newest := r.newestOf(record.Partition); record.Offset > newest.Load() {
			newest.Store(record.Offset)
		}
	}
	return p, nil
}

func (r *reader) newestOf(partition int32) *atomic.Int64 {
	newest, found := r.newest.Load(partition)
	if !found {
		newest, _ = r.newest.LoadOrStore(partition, new(atomic.Int64))
	}
	return newest.(*atomic.Int64)
}

func (r *reader) resolve(ctx context.Context, record *kgo.Record, patience time.Duration) (p *payload, valueErr, keyErr error) {
	p = &payload{record: record, value: encoded{bytes: record.Value}}
	if r.value != nil {
		valueErr = r.value.resolve(ctx, &p.value, record.Headers, patience)
	}
	if r.key != nil {
		p.key = &encoded{bytes: record.Key}
		keyErr = r.key.resolve(ctx, p.key, record.Headers, patience)
	}
	return p, valueErr, keyErr
}

// resolve completes e, which has only a record's bytes. It fails only for lack of a schema.
func (s *source) resolve(ctx context.Context, e *encoded, headers event.Headers, patience time.Duration) (lack error) {
	if e.side = s.side; e.bytes == nil {
		e.err = fmt.Errorf("the record has no %s", s.what)
		return nil
	}
	id, payload, err := split(e.bytes, headers.Get(s.header))
	if e.bytes = payload; err == nil {
		found := s.get(ctx, id, patience)
		e.writer, err, lack = found.writer, found.mismatch, found.err
	}
	if err != nil {
		e.err = fmt.Errorf("the %s %w. Have its producer write %s in Confluent's wire format", s.what, err, languageName(s.language))
	}
	return lack
}

// Judge blames a record whose schema is missing or cannot be compiled, unless there are
// several in a row and no later record has been read. A producer may then have moved on to a
// schema that this registry or this build lacks, and the whole topic would become dead letters.
func (r *reader) Judge(a *consumer.Attempt, err error) error {
	unusable, answered := errors.AsType[unusableError](err)
	if answered && !a.Refused {
		a.Refused = true
		r.verdicts.Count()
		r.refused.Store(true)
	}
	switch {
	case answered && r.verdicts.Widespread() && a.Record.Offset >= r.newestOf(a.Record.Partition).Load():
		return consumer.Outage(fmt.Errorf("no record's schema can be used, so this one waits; if it is at fault itself, skip it with %s: %w", a.SkipSetting(), err))
	case unusable.settled:
		return consumer.Permanent(err)
	}
	return consumer.Outage(err)
}

func (r *reader) Pending(record *kgo.Record) bool {
	_, valueErr, keyErr := r.resolve(context.Background(), record, 0)
	err := cmp.Or(valueErr, keyErr)
	unusable, _ := errors.AsType[unusableError](err)
	return err != nil && !unusable.settled
}

func (r *reader) Decode(ctx context.Context, record *kgo.Record) (decoded event.Decoded) {
	patience, outage := 2*requestTimeout, r.client.outage()
	if outage != nil {
		patience = 0
	}
	p, valueErr, keyErr := r.resolve(ctx, record, patience)
	unresolved := cmp.Or(valueErr, keyErr) != nil
	if r.value != nil && record.Value != nil && valueErr == nil {
		valueErr = p.Unmarshal(&decoded.DecodedValue)
	}
	if r.key != nil && record.Key != nil && keyErr == nil {
		keyErr = p.UnmarshalKey(&decoded.DecodedKey)
	}
	switch err := cmp.Or(valueErr, keyErr); {
	case unresolved && outage != nil:
		decoded.DecodeError = outage.Error()
	case err != nil:
		decoded.DecodeError = err.Error()
	}
	return decoded
}
