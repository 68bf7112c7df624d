package transaction

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// A transaction must keep off a partition that is down. Kafka cannot end one that
// has such a partition in it, not even by an abort, and until it ends its
// transactional id can begin no other. So the outputs are checked first.

const (
	// statusMaxAge is how old the partitions' status may be when a transaction begins.
	statusMaxAge = time.Second
	// checkInterval is how often it is asked for while a transaction's writes wait.
	checkInterval = 250 * time.Millisecond
)

// topicsOf returns the topics that outputs go to. All the records of one output
// go to the same topic: it is either a handler's events or a dead letter.
func (m *member) topicsOf(outputs []consumer.Output) (topics []*availability.Topic) {
	var name string
	for _, output := range outputs {
		from := kbin.Reader{Src: output.Data}
		if next := from.VarintBytes(); len(next) > 0 && string(next) != name {
			name = string(next)
			if topic := m.watcher.Topic(name); !slices.Contains(topics, topic) {
				topics = append(topics, topic)
			}
		}
	}
	return topics
}

// refresh brings the topics' status up to date, and counts their partitions that are down.
func (m *member) refresh(ctx context.Context, topics []*availability.Topic, maxAge time.Duration) (down int) {
	for _, topic := range topics {
		topic.Refresh(ctx, m.producer, maxAge)
		down += len(topic.Status().Down)
	}
	return down
}

// firstBlocked returns a consumer.OutputError for the first output that needs a
// partition that is down. The consumer then commits what comes before it in its
// input partition, and the other input partitions.
func (m *member) firstBlocked(outputs []consumer.Output) error {
	var one chunk
	for i := range outputs {
		for packed := outputs[i].Data; len(packed) > 0; one.reset() {
			packed, _ = one.add(packed, &outputs[i], 0)
			r := &one.records[0]
			topic := m.watcher.Topic(r.Topic)
			if err := topic.Check(r, topic.Status()); err != nil {
				return &consumer.OutputError{Output: outputs[i], Err: fmt.Errorf("writing to %s: %w", r.Topic, err)}
			}
		}
	}
	return nil
}

// produceWatched is produce, but gives up if more partitions go down meanwhile:
// the client would wait for them until the transaction timed out.
func (m *member) produceWatched(ctx context.Context, point consumer.Checkpoint, topics []*availability.Topic, downBefore int) error {
	writing, giveUp := context.WithCancel(ctx)
	defer giveUp()
	stop := client.Beside(ctx, func(ctx context.Context) {
		for client.Sleep(ctx, checkInterval) {
			if m.refresh(ctx, topics, 0) > downBefore {
				giveUp()
				m.producer.ForceMetadataRefresh() // only then does the client look at the records' context
			}
		}
	})
	err := m.produce(writing, point)
	stop()
	if err != nil && writing.Err() != nil && ctx.Err() == nil {
		if blocked := m.firstBlocked(point.Outputs); blocked != nil {
			return blocked // the write that was cancelled first may be another
		}
	}
	return err
}
