package simulation

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// Result is what one run found.
type Result struct {
	Findings []Finding // the first of each kind
	// Fired counts the faults that are known to have fired.
	Fired  map[Kind]int
	Totals history.Totals
	// Undone says that a commit arrived after its connection had broken, and moved an offset
	// back. The engine allows that only where a record may be read again.
	Undone bool
	// Log has every process's log, handler calls and commits, and the faults.
	Log string
}

// Finding is a violation, with what happened to its record or process.
type Finding struct {
	history.Violation
	Story []history.Moment
}

// Found reports whether a promise was broken in a given way.
func (r Result) Found(kind history.Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == kind })
}

func (f Finding) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", strings.ToUpper(string(f.Kind)), f.Detail)
	for _, m := range f.Story {
		if m.Time.IsZero() {
			fmt.Fprintf(&text, "%11s%s\n", "", m.Text)
		} else {
			fmt.Fprintf(&text, "%8.3fs  %s\n", m.Time.Sub(dawn).Seconds(), m.Text)
		}
	}
	return text.String()
}

// judge checks all that has happened so far.
func (w *world) judge(reached offsets) (result Result, _ error) {
	var effects []string
	if w.store != nil {
		effects = w.store.effects()
	}
	var all history.History
	for _, topic := range w.spec.Outputs {
		records, err := w.cluster.read(topic)
		if err != nil {
			return Result{}, err
		}
		for _, r := range records {
			all.Outputs = append(all.Outputs, history.Output{ID: idOf(r), Of: string(r.Value), Topic: topic})
		}
	}

	w.locked(func() { result.Undone = w.undone && (w.spec.Semantics == specs.AtLeastOnce || w.spec.HasStore()) })
	check := func(h history.History, promises ...history.Promise) {
		for _, v := range h.Check(promises...) {
			if excused := v.Kind == history.CommitRewind && result.Undone; !excused && !result.Found(v.Kind) {
				result.Findings = append(result.Findings, Finding{v, h.Story(v)})
			}
		}
	}
	for _, in := range w.spec.Inputs {
		h, err := w.historyOf(in, reached, w.ofTopic(in.Topic, effects))
		if err != nil {
			return Result{}, err
		}
		h.Outputs = slices.DeleteFunc(slices.Clone(all.Outputs), func(out history.Output) bool { return w.script[out.Of].topic != in.Topic })
		check(h, promisesOf(w.spec.For(in))...)
		result.Totals = result.Totals.Add(h.Totals())
		all.Input, all.Sends = append(all.Input, h.Input...), append(all.Sends, h.Sends...)
	}
	check(all, promisesAcrossTopics(w.spec)...)
	w.locked(func() { result.Fired, result.Log = w.fired, w.log.String() })
	return result, nil
}

// historyOf returns the history of one input, without its outputs.
func (w *world) historyOf(in specs.Input, reached offsets, effects []string) (h history.History, _ error) {
	records, err := w.cluster.read(in.Topic)
	var letters []*kgo.Record
	if err == nil && in.DeadLetterTopic != "" {
		letters, err = w.cluster.read(in.DeadLetterTopic)
	}
	w.locked(func() {
		h = *w.books[in.Topic]
		h.Runs, h.Sends, h.Faults = slices.Clone(h.Runs), slices.Clone(h.Sends), w.faults
		for _, p := range w.processes {
			life := p.Process
			life.Pauses = slices.Clone(life.Pauses)
			h.Processes = append(h.Processes, life)
		}
	})

	for _, r := range records {
		e := w.script[string(r.Value)]
		h.Input = append(h.Input, history.Record{
			ID: e.name, Key: string(r.Key), Version: e.version, Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp,
			Poison: e.temper == poison, Reuses: e.reuses, Digest: digest(r), Value: e.name,
		})
	}
	h.NoteSetAside()
	for _, r := range letters {
		headers := event.Headers(r.Headers)
		h.Letters = append(h.Letters, history.Letter{
			ID: string(r.Value), Digest: digest(r),
			Partition: int32(binary.BigEndian.Uint32(headers.Get("kafka_dlt-original-partition"))),
			Offset:    int64(binary.BigEndian.Uint64(headers.Get("kafka_dlt-original-offset"))),
		})
	}
	if w.spec.Consumes() {
		h.Effects, h.Reached = effects, map[int32]int64{}
		maps.Copy(h.Reached, reached[in.Topic])
		return h, err
	}
	for _, name := range effects {
		h.Writes = append(h.Writes, history.Write{ID: name, Key: w.script[name].key})
	}
	return h, err
}

func idOf(r *kgo.Record) string { return string(event.Headers(r.Headers).Get(event.IDHeader)) }

func digest(r *kgo.Record) uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q %q %q", r.Key, r.Value, idOf(r))
	return hash.Sum64()
}
