package verify

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

// observe completes the history, from the stopped processes, the topics and the store.
func (r *run) observe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*r.stage.Patience)
	defer cancel()
	h := &r.history
	h.Deduped = r.spec.Versioned() || r.spec.HasStore() && r.spec.IDKind() != specs.IDOffset
	h.Restores = r.stage.Restores
	r.fleet.Record(h)
	if err := r.readInput(ctx); err != nil {
		return err
	}
	if r.spec.Processes() {
		if err := r.read(ctx, r.outputTopic(), func(record *kgo.Record) { h.Outputs = append(h.Outputs, output(record)) }); err != nil {
			return err
		}
	}
	if r.spec.DeadLetters() {
		if err := r.read(ctx, r.letterTopic(), func(record *kgo.Record) { h.Letters = append(h.Letters, letter(record)) }); err != nil {
			return err
		}
	}
	if r.stage.Ledger != nil {
		h.Effects, err = r.stage.Ledger.Effects(ctx)
	}
	if err != nil || !r.spec.HasOutbox() {
		return err
	}
	return r.readWrites(ctx)
}

func (r *run) readInput(ctx context.Context) (err error) {
	if r.input == nil {
		if r.input, err = r.cluster.NewReader(r.name); err != nil {
			return err
		}
	}
	return r.input.CatchUp(ctx, func(record *kgo.Record) {
		p := payload(record)
		r.history.Input = append(r.history.Input, history.Record{
			ID: p.ID, Key: string(record.Key), Version: p.Version, Partition: record.Partition, Offset: record.Offset,
			Time: record.Timestamp, Poison: p.Kind.Poison(), Reuses: p.Reuses, Digest: digest(record.Key, record.Value, record.Headers),
		})
	})
}

func (r *run) read(ctx context.Context, topic string, visit func(*kgo.Record)) error {
	reader, err := r.cluster.NewReader(topic)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.CatchUp(ctx, visit)
}

func (r *run) readWrites(ctx context.Context) error {
	ids, err := r.sql.Writes(ctx)
	keys := make(map[string]string, len(r.history.Sends))
	for _, s := range r.history.Sends {
		keys[s.ID] = s.Key
	}
	for _, id := range ids {
		r.history.Writes = append(r.history.Writes, history.Write{ID: id, Key: keys[id]})
	}
	return err
}

// payload is empty for a record that was mangled, which then matches no event.
func payload(record *kgo.Record) probe.Payload {
	p, _ := probe.ParsePayload(record.Value)
	return p
}

func output(record *kgo.Record) history.Output {
	return history.Output{ID: string(event.Headers(record.Headers).Get(event.IDHeader)), Of: payload(record).ID}
}

func letter(record *kgo.Record) history.Letter {
	l := history.Letter{ID: payload(record).ID, Partition: -1, Offset: -1}
	headers := event.Headers(record.Headers)
	if partition, offset := headers.Get("kafka_dlt-original-partition"), headers.Get("kafka_dlt-original-offset"); len(partition) == 4 && len(offset) == 8 {
		l.Partition, l.Offset = int32(binary.BigEndian.Uint32(partition)), int64(binary.BigEndian.Uint64(offset))
	}
	l.Digest = digest(record.Key, record.Value, slices.DeleteFunc(headers, func(h event.Header) bool { return strings.Contains(h.Key, "_dlt-") }))
	return l
}

var digestSeed = maphash.MakeSeed()

func digest(key, value []byte, headers []event.Header) uint64 {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	add := func(part []byte) {
		maphash.WriteComparable(&h, len(part))
		_, _ = h.Write(part) // it never fails
	}
	add(key)
	add(value)
	for _, header := range headers {
		add([]byte(header.Key))
		add(header.Value)
	}
	return h.Sum64()
}
