package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// offsetsTimeout is shorter than the client's own, after which it would send a
// second copy of the offsets.
const offsetsTimeout = 8 * time.Second

// errUnanswered is the error of offsets that could still arrive, and take the
// place of a later transaction's. Claiming the id again rules that out.
var errUnanswered = errors.New("the offsets got no answer")

// addOffsets puts the input offsets in the transaction. They carry the
// consumer's generation, so a broker refuses them from an evicted instance.
func (m *member) addOffsets(ctx context.Context, point consumer.Checkpoint) error {
	id, epoch, err := m.producer.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = m.cfg.ID, id, epoch, point.Group
	err = whileConcurrent(ctx, func() (int16, error) {
		added, err := add.RequestWith(ctx, m.producer)
		if err != nil {
			return 0, err
		}
		return added.ErrorCode, nil
	})
	if err != nil {
		return fmt.Errorf("adding offsets: %w", err)
	}

	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = m.cfg.ID, id, epoch, point.Group
	commit.MemberID, commit.Generation = m.Client().GroupMetadata()
	if group, _ := m.Client().OptValue(kgo.ConsumerGroup).(string); group != "" && (commit.MemberID == "" || commit.Generation < 0) {
		return errors.New("committing offsets: not a member of the group") // a broker checks nothing without these
	}
	commit.Topics = requestTopics(point.Commits)
	ctx, cancel := context.WithTimeout(ctx, offsetsTimeout)
	defer cancel()
	committed, err := commit.RequestWith(ctx, m.producer)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnanswered, err)
	}
	for _, t := range committed.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("committing the offset of partition %d: %w", p.Partition, err)
			}
		}
	}
	return nil
}

func requestTopics(commits map[consumer.TopicPartition]consumer.Commit) (topics []kmsg.TxnOffsetCommitRequestTopic) {
	for tp, at := range commits {
		i := slices.IndexFunc(topics, func(t kmsg.TxnOffsetCommitRequestTopic) bool { return t.Topic == tp.Topic })
		if i < 0 {
			i, topics = len(topics), append(topics, kmsg.NewTxnOffsetCommitRequestTopic())
			topics[i].Topic = tp.Topic
		}
		partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset, partition.LeaderEpoch, partition.Metadata = tp.Partition, at.Offset, at.Epoch, &at.Metadata
		topics[i].Partitions = append(topics[i].Partitions, partition)
	}
	return topics
}

// commitOffsetsAlone is a transaction without records, which the client would
// not end. After an error, claiming the id again aborts it.
func (m *member) commitOffsetsAlone(ctx context.Context, point consumer.Checkpoint) error {
	if err := m.addOffsets(ctx, point); err != nil {
		return err
	}
	id, epoch, err := m.producer.ProducerID(ctx)
	if err != nil {
		return err
	}
	end := kmsg.NewPtrEndTxnRequest()
	end.TransactionalID, end.ProducerID, end.ProducerEpoch, end.Commit = m.cfg.ID, id, epoch, true
	return whileConcurrent(ctx, func() (int16, error) {
		ended, err := end.RequestWith(ctx, m.producer)
		if err != nil {
			return 0, err
		}
		return ended.ErrorCode, nil
	})
}

// whileConcurrent repeats a request while the broker is still ending the last transaction.
func whileConcurrent(ctx context.Context, request func() (code int16, err error)) error {
	for {
		code, err := request()
		if err != nil {
			return err
		}
		if code != kerr.ConcurrentTransactions.Code || !client.Sleep(ctx, 20*time.Millisecond) {
			return kerr.ErrorForCode(code)
		}
	}
}
