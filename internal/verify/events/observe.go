package events

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
)

const (
	// maxRows is the most that a table may have.
	maxRows = 10_000
	// A Redis key with less than minTTL to live could expire in one run and not in another.
	minTTL = 2 * time.Minute
)

// unread are the headers of an output that are not the handler's doing, or are compared as its id.
var unread = []string{event.IDHeader, "ce_id", event.OriginHeader, "traceparent", "tracestate"}

// A topic is an output, or an input's dead letters.
type topic struct {
	state.Part
	reader *cluster.Reader
	seen   map[string]bool
}

func (r *runner) openTopics() error {
	names := make(map[state.Part]string)
	for _, output := range r.spec.Outputs {
		names[state.Part{Kind: state.Output, Name: output}] = output
	}
	for _, in := range r.spec.Inputs {
		if r.spec.DeadLetters() {
			names[state.Part{Kind: state.Letters, Name: in.Topic}] = in.DeadLetterTopic
		}
	}
	for part, name := range names {
		reader, err := r.broker.NewReader(name)
		if err != nil {
			return err
		}
		r.topics = append(r.topics, &topic{part, reader, make(map[string]bool)})
	}
	return nil
}

// observe takes the state at the end of a step.
func (r *runner) observe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.patience())
	defer cancel()
	now := make(state.State)
	for _, read := range []func(context.Context, state.State) error{r.readTables, r.readRedis, r.readTopics} {
		if err := read(ctx, now); err != nil {
			return err
		}
	}
	r.states = r.states.Append(now)
	return nil
}

func (r *runner) readTables(ctx context.Context, into state.State) error {
	if r.database == nil {
		return nil
	}
	tables, err := r.database.Tables(ctx, maxRows)
	for _, t := range tables {
		items := make([]state.Item, len(t.Rows))
		for i, row := range t.Rows {
			for column, cell := range row {
				items[i] = items[i].With(t.Columns[column], cell)
			}
		}
		into[state.Part{Kind: state.Table, Name: t.Name}] = items
	}
	return err
}

func (r *runner) readRedis(ctx context.Context, into state.State) error {
	if r.redis == nil {
		return nil
	}
	keys, err := r.redis.Keys(ctx)
	for _, key := range keys {
		part := state.Part{Kind: state.Redis, Name: state.Pattern(key.Name)}
		if key.TTL > 0 && key.TTL < minTTL {
			if !slices.Contains(r.fleeting, part.Name) {
				r.fleeting = append(r.fleeting, part.Name)
			}
			continue
		}
		for _, entry := range key.Entries {
			item := state.Item{}.WithText("key", key.Name)
			if entry.At != "" {
				item = item.With("field", entry.At)
			}
			if item = item.With("value", entry.Value); key.TTL > 0 {
				item = item.WithText("expires", true)
			}
			into[part] = append(into[part], item)
		}
	}
	return err
}

func (r *runner) readTopics(ctx context.Context, into state.State) error {
	for _, t := range r.topics {
		into[t.Part] = nil
		err := t.reader.CatchUp(ctx, func(record *kgo.Record) {
			var item state.Item
			if t.Kind == state.Output {
				item = r.output(ctx, t.Name, record)
			} else {
				item = r.letter(t.Name, record)
			}
			// The engine itself may write a dead letter, or a row of the outbox, twice.
			if text := fmt.Sprint(item); !t.seen[text] {
				t.seen[text] = t.Kind == state.Letters || r.spec.HasOutbox()
				into[t.Part] = append(into[t.Part], item)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// letter leaves the error out, which may hold a stack trace. The story has it.
func (r *runner) letter(input string, record *kgo.Record) state.Item {
	headers := event.Headers(record.Headers)
	offset, reason := headers.Get("kafka_dlt-original-offset"), firstLine(string(headers.Get("kafka_dlt-exception-message")))
	r.letterError = cmp.Or(r.letterError, reason)
	r.tell(time.Now(), "a dead letter says: %s", reason)
	if len(offset) == 8 {
		if i := slices.Index(r.places, hook.Place{Topic: input, Offset: int64(binary.BigEndian.Uint64(offset))}); i >= 0 {
			return state.Item{}.WithText("line", r.Events[i].Line)
		}
	}
	return state.Item{}.WithText("key", record.Key)
}

func (r *runner) output(ctx context.Context, topic string, record *kgo.Record) state.Item {
	id := event.Headers(record.Headers).Get(event.IDHeader)
	if r.spec.Format(topic).HasEnvelope() {
		if content, err := cloudevents.Binary.Unwrap(record); err == nil {
			record = content
		}
	}
	item := state.Item{}.WithText(state.ID, id).WithText(state.Key, r.registry.toJSON(ctx, record.Key)).With("value", r.registry.toJSON(ctx, record.Value))
	headers := slices.Clone(record.Headers)
	slices.SortStableFunc(headers, func(a, b event.Header) int { return strings.Compare(a.Key, b.Key) })
	for _, h := range headers {
		if !slices.Contains(unread, h.Key) {
			item = item.With("headers."+h.Key, h.Value)
		}
	}
	return item
}
