package transaction

import (
	"cmp"
	"context"
	"fmt"
	"time"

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

// topicsOf returns the topics that outputs may go to: the output topics, and that of the
// dead letters. Looking at each output would cost a cache miss for every record.
func (m *member) topicsOf(outputs []consumer.Output) (topics []*availability.Topic) {
	if len(outputs) == 0 {
		return nil
	}
	for name := range m.outputs {
		topics = append(topics, m.watcher.Topic(name))
	}
	letters := outputs[0].Topic // a replay reads the dead-letter topic itself
	if !m.cfg.Replay {
		letters = m.cfg.Letters.Topic(letters, m.cfg.Group)
	}
	return append(topics, m.watcher.Topic(letters))
}

// refresh brings the topics' status up to date. It counts their partitions that are down,
// and the topics that are missing.
func (m *member) refresh(ctx context.Context, topics []*availability.Topic, maxAge time.Duration) (down int) {
	availability.RefreshAll(ctx, m.producer, topics, maxAge)
	for _, topic := range topics {
		if down += len(topic.Status().Down); m.missing(topic) != nil {
			down++
		}
	}
	return down
}

// missing returns an error if the topic does not exist, and there are other output topics.
// The client would take seconds to give up on it, and their outputs would wait each time.
func (m *member) missing(topic *availability.Topic) error {
	if len(m.outputs) == 1 {
		return nil
	}
	return topic.Status().Missing
}

// firstBlocked returns a consumer.OutputError for the first output that needs a
// partition that is down or a topic that is missing. The consumer then commits what comes
// before it in its input partition, and the other input partitions.
func (m *member) firstBlocked(outputs []consumer.Output) error {
	var one chunk
	for i := range outputs {
		for packed := outputs[i].Data; len(packed) > 0; one.reset() {
			packed, _ = one.add(packed, &outputs[i], 0)
			r := &one.records[0]
			topic := m.watcher.Topic(r.Topic)
			if err := cmp.Or(m.missing(topic), topic.Check(r, topic.Status())); err != nil {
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
	if err != nil && !fenced(err) && writing.Err() != nil && ctx.Err() == nil {
		if blocked := m.firstBlocked(point.Outputs); blocked != nil {
			return blocked // the write that was cancelled first may be another
		}
	}
	return err
}
