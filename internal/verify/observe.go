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
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/specs"
)

// observe completes the history, from the stopped processes, the topics and the store.
func (r *run) observe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*r.stage.Patience)
	defer cancel()
	h := &r.history
	h.Restores, h.Restarts = r.stage.Restores, r.stage.Restarts
	r.fleet.Record(h)
	if err := r.readInput(ctx); err != nil {
		return err
	}
	h.NoteSetAside()
	for _, t := range r.topics.Results {
		if err := r.read(ctx, t.Name, func(record *kgo.Record) { h.Outputs = append(h.Outputs, r.output(t, record)) }); err != nil {
			return err
		}
	}
	if err := r.readLetters(ctx); err != nil {
		return err
	}
	if r.stage.Ledger != nil {
		h.Effects, err = r.stage.Ledger.Effects(ctx)
	}
	if err != nil || !r.spec.HasOutbox() {
		return err
	}
	return r.readWrites(ctx)
}

// part returns the history of one topic.
func (r *run) part(t scratch.Topic) history.History {
	h := r.history.Only(history.Part{
		Partition: func(place int32) (int32, bool) {
			topic, partition := probe.Locate(place)
			return partition, topic == t.Index
		},
		Has: func(id string) bool {
			_, topic := probe.SplitID(id)
			return topic == t.Index
		},
	})
	h.Deduped = t.Spec.Versioned() || t.Spec.HasStore() && t.Spec.IDKind() != specs.IDOffset
	if !t.Read {
		h.Reached = nil // no group has to get through it
	}
	return h
}

// readInput reads what is new in the topics that have a workload.
func (r *run) readInput(ctx context.Context) error {
	for i, t := range r.topics.Loaded {
		if i == len(r.readers) {
			reader, err := r.cluster.NewReader(t.Name)
			if err != nil {
				return err
			}
			r.readers = append(r.readers, reader)
		}
		if err := r.readers[i].CatchUp(ctx, func(record *kgo.Record) { r.history.Input = append(r.history.Input, r.input(t, record)) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) readLetters(ctx context.Context) error {
	if !r.spec.DeadLetters() {
		return nil
	}
	for _, t := range r.topics.Inputs() {
		if err := r.read(ctx, r.topics.Letters(t), func(record *kgo.Record) { r.history.Letters = append(r.history.Letters, r.letter(t, record)) }); err != nil {
			return err
		}
	}
	return nil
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

func (r *run) input(t scratch.Topic, record *kgo.Record) history.Record {
	key, p := r.wire.Decode(t.Declared, record)
	in := history.Record{
		ID: p.ID, Key: key, Version: p.Version, Partition: probe.Place(t.Index, record.Partition), Offset: record.Offset,
		Time: record.Timestamp, Poison: p.Kind.Poison(), Reuses: p.Reuses, Digest: digest(record.Key, record.Value, record.Headers),
		Route: p.Route, Ignored: p.Kind == probe.Ignored, Unknown: p.Kind == probe.Unknown, Foreign: p.Kind == probe.Foreign,
	}
	if r.spec.RetriesDurably() {
		in.Value = string(record.Value)
	}
	return in
}

func (r *run) output(t scratch.Topic, record *kgo.Record) history.Output {
	_, p := r.wire.Decode(t.Declared, record)
	return history.Output{ID: string(event.Headers(record.Headers).Get(event.IDHeader)), Of: p.ID, Topic: t.Declared}
}

// letter has the offset -1 for a record that does not say where it came from.
func (r *run) letter(of scratch.Topic, record *kgo.Record) history.Letter {
	_, p := r.wire.Decode(of.Declared, record)
	l := history.Letter{ID: p.ID, Partition: probe.Place(of.Index, 0), Offset: -1}
	headers := event.Headers(record.Headers)
	if partition, offset := headers.Get("kafka_dlt-original-partition"), headers.Get("kafka_dlt-original-offset"); len(partition) == 4 && len(offset) == 8 {
		l.Partition, l.Offset = probe.Place(of.Index, int32(binary.BigEndian.Uint32(partition))), int64(binary.BigEndian.Uint64(offset))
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
