package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/topics"
)

// TopicName names the topic in which a group's records of a topic wait.
func TopicName(topic, group string) string { return topic + "." + group + ".retry" }

// Topic keeps a service's durable retries in Kafka. It is a service.RetryQueue.
type Topic struct{}

// Describe returns the retry topic of an input.
func (Topic) Describe(input topics.Topic, group string) topics.Topic {
	input.Name = TopicName(input.Name, group)
	return configured(input)
}

func configured(t topics.Topic) topics.Topic {
	t.MaxBytes = 0
	t.Configs["cleanup.policy"] = "delete"
	t.Configs["retention.ms"], t.Configs["retention.bytes"] = "-1", "-1" // the service deletes what it no longer needs
	t.Configs["segment.ms"] = "86400000"                                 // only a whole segment leaves the disk
	return t
}

// Open returns an input's queue, without connecting. Its logs can be taken as they were up to
// history ago.
func (Topic) Open(cfg client.Config, topic, group string, history time.Duration) (_ consumer.Queue, closeQueue func(), _ error) {
	q, err := newQueue(cfg, topic, group, history)
	if err != nil {
		return nil, nil, err
	}
	return q, q.client.Close, nil
}

// Waiting returns the keys that wait as of the last commit, by partition and offset. It
// changes nothing.
func (Topic) Waiting(ctx context.Context, cfg client.Config, topic, group string) (waiting []consumer.WaitingKey, _ error) {
	err := eachPartition(ctx, cfg, topic, group, func(p partition) error {
		end, err := p.offsetAt(ctx, logEnd)
		if err != nil {
			return err
		}
		found, err := p.load(ctx, end, end)
		for _, k := range found.keys {
			waiting = append(waiting, consumer.WaitingKey{Partition: p.number, Records: k.Next - k.First, KeyState: k})
		}
		return err
	})
	slices.SortFunc(waiting, func(a, b consumer.WaitingKey) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return waiting, err
}

// Wake makes keys due. Their owners notice within a second, or else when they start.
func (Topic) Wake(ctx context.Context, cfg client.Config, topic, group string, keys []consumer.WaitingKey) error {
	ids := make(map[int32][]uint64)
	for _, k := range keys {
		ids[k.Partition] = append(ids[k.Partition], k.ID)
	}
	return eachPartition(ctx, cfg, topic, group, func(p partition) error {
		for some := range slices.Chunk(ids[p.number], pieceBytes/8) {
			if _, err := p.produce(ctx, kindWake, wake{time.Now(), some}.encode()); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachPartition goes on after an error, so that a partition that is down hides only its own keys.
func eachPartition(ctx context.Context, cfg client.Config, topic, group string, do func(partition) error) error {
	q, err := newQueue(cfg, topic, group, 0)
	if err != nil {
		return err
	}
	defer q.client.Close()
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	details, err := kadm.NewClient(q.client).ListTopics(listing, q.topic)
	own := details[q.topic]
	if err = cmp.Or(err, own.Err); errors.Is(err, kerr.UnknownTopicOrPartition) {
		cfg.Log.Warn("the retry topic does not exist, so no record waits", "topic", q.topic)
		return nil
	}
	if err != nil {
		return fmt.Errorf("describing %s: %w", q.topic, q.explain(err))
	}
	for number := range int32(len(own.Partitions)) {
		if failure := do(partition{q, own.ID, number}); failure != nil {
			err = errors.Join(err, fmt.Errorf("partition %d of %s: %w", number, q.topic, q.explain(failure)))
		}
	}
	return err
}
