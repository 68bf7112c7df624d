package retry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/topics"
)

// A queue is the retry topic of one input and group. It is a consumer.Queue.
type queue struct {
	cfg          client.Config
	client       *kgo.Client
	input, topic string
	history      time.Duration // how far back a log can be loaded

	preparing  client.Mutex
	seenID     [16]byte // of the topic, when it was last looked up
	cannotTrim sync.Once
}

func newQueue(cfg client.Config, input, group string, history time.Duration) (*queue, error) {
	// An update counts only at the offset that it names, so a repeat or a swap does no harm. Without
	// idempotence a write ends at its deadline, and without compression a fetch has a known size.
	cfg.Writes = client.Writes{Partitioner: kgo.ManualPartitioner(), Compression: kgo.NoCompression(), Relaxed: []kgo.Opt{kgo.DisableIdempotentWrite()}}
	cl, err := cfg.New(kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(batchBytes), kgo.MaxProduceRequestsInflightPerBroker(4),
		kgo.MaxBufferedRecords(10_000), kgo.MaxBufferedBytes(0), client.Silent())
	if err != nil {
		return nil, err
	}
	return &queue{cfg: cfg, client: cl, input: input, topic: TopicName(input, group), history: history}, nil
}

// Take implements consumer.Queue.
func (q *queue) Take(ctx context.Context, number int32, end int64) (consumer.Taken, error) {
	id, err := q.prepare(ctx, number)
	if err != nil {
		return consumer.Taken{}, q.explain(err)
	}
	taken, err := partition{q, id, number}.take(ctx, end)
	if errors.Is(err, errGone) { // a broker has not heard of the new topic yet
		return taken, fmt.Errorf("%s is not ready", q.topic)
	}
	return taken, q.explain(err)
}

// prepare creates the topic or adds partitions to it, if it lacks the one that is needed. It
// returns the topic's id.
func (q *queue) prepare(ctx context.Context, needed int32) ([16]byte, error) {
	q.preparing.Lock()
	defer q.preparing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for changed := false; ; changed = true {
		details, err := kadm.NewClient(q.client).ListTopics(ctx, q.input, q.topic)
		own := details[q.topic]
		if err == nil && !errors.Is(own.Err, kerr.UnknownTopicOrPartition) {
			err = own.Err
		}
		if err != nil {
			return own.ID, err
		}
		if int(needed) < len(own.Partitions) {
			if q.seenID != own.ID && q.seenID != [16]byte{} {
				q.client.PurgeTopicsFromClient(q.topic) // or it would never write to the new topic
			}
			q.seenID = own.ID
			return own.ID, nil
		}
		if !changed {
			err = q.provide(ctx, details[q.input], own)
		} else if !client.Sleep(ctx, 100*time.Millisecond) {
			err = fmt.Errorf("%s has no partition %d", q.topic, needed)
		}
		if err != nil {
			return own.ID, err
		}
	}
}

// provide gives the topic as many partitions as the input has.
func (q *queue) provide(ctx context.Context, input, own kadm.TopicDetail) error {
	if input.Err != nil || len(input.Partitions) == 0 {
		return errors.Join(fmt.Errorf("describing %s", q.input), input.Err)
	}
	n := len(input.Partitions)
	var err error
	needs := acl.Alter
	if own.Err != nil {
		needs = acl.Create
		topic := topics.ReplicatedLike(q.topic, input)
		topic.Partitions, topic.Configs["unclean.leader.election.enable"] = int32(n), "false"
		err = topics.Apply(ctx, q.cfg, nil, configured(topic))
	} else {
		var grown kadm.CreatePartitionsResponses
		grown, err = kadm.NewClient(q.client).UpdatePartitions(ctx, n, q.topic)
		if err = errors.Join(err, grown.Error()); errors.Is(err, kerr.InvalidPartitions) {
			err = nil // another instance was quicker
		}
	}
	if isDenied(err) || errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidTopicException) {
		return fmt.Errorf("%w: the retry topic %s needs %d partitions, as %s has, and the service may not create them: "+
			"run `%s topics apply` as an administrator, or add the partitions (%s)", consumer.ErrFatal, q.topic, n, q.input, q.cfg.Name, client.Needing(needs, acl.Topic(q.topic), err).Error())
	}
	return err
}

func isDenied(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}

// explain adds the cure to an error that waiting will not end.
func (q *queue) explain(err error) error {
	switch {
	case isDenied(err):
		return fmt.Errorf("%w: grant this service READ, WRITE and DELETE on topic %s (%w)", consumer.ErrFatal, q.topic, err)
	case errors.Is(err, kerr.InvalidRecord), errors.Is(err, kerr.MessageTooLarge):
		return fmt.Errorf("%w: topic %s needs cleanup.policy=delete, and a max.message.bytes of at least %d (%w)", consumer.ErrFatal, q.topic, batchBytes, err)
	}
	return err
}
