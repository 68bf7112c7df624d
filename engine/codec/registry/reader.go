package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
		r.verdicts.Accept()
	}
	return p, nil
}

func (r *reader) resolve(ctx context.Context, record *kgo.Record, patience time.Duration) (p *payload, valueErr, keyErr error) {
	p = &payload{headers: record.Headers}
	p.value, valueErr = r.value.resolve(ctx, record.Value, record.Headers, patience)
	p.key, keyErr = r.key.resolve(ctx, record.Key, record.Headers, patience)
	return p, valueErr, keyErr
}

// resolve fails only for lack of a schema. s is nil for plain bytes.
func (s *source) resolve(ctx context.Context, b []byte, headers event.Headers, patience time.Duration) (encoded, error) {
	if s == nil {
		return encoded{bytes: b}, nil
	}
	if b == nil {
		return encoded{side: s.side, err: fmt.Errorf("the record has no %s", s.what)}, nil
	}
	id, payload, err := split(b, headers.Get(s.header))
	var found result
	if err == nil {
		found = s.get(ctx, id, patience)
		err = found.mismatch
	}
	if err != nil {
		err = fmt.Errorf("the %s %w. Have its producer write %s in Confluent's wire format", s.what, err, languageName(s.language))
	}
	return encoded{side: s.side, id: id, writer: found.writer, bytes: payload, err: err}, found.err
}

// Judge blames a record whose schema is missing or cannot be compiled, but only while other
// records are being read. If none is, a producer may have moved on to a schema that this
// registry or this build lacks, and the whole topic would become dead letters.
func (r *reader) Judge(a *consumer.Attempt, err error) error {
	unusable, answered := errors.AsType[unusableError](err)
	if answered && !a.Refused {
		a.Refused = true
		r.verdicts.Count()
	}
	switch {
	case answered && r.verdicts.Widespread():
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
	patience := 2 * requestTimeout
	if r.client.isFailing() {
		patience = 0
	}
	p, valueErr, keyErr := r.resolve(ctx, record, patience)
	if r.value != nil && record.Value != nil && valueErr == nil {
		valueErr = p.Unmarshal(&decoded.DecodedValue)
	}
	if r.key != nil && record.Key != nil && keyErr == nil {
		keyErr = p.UnmarshalKey(&decoded.DecodedKey)
	}
	if err := cmp.Or(valueErr, keyErr); err != nil {
		decoded.DecodeError = err.Error()
	}
	return decoded
}
