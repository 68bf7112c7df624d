package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
)

// An outputTopic is what is known of one topic's refusals. Each topic has its own, so
// that one that accepts everything cannot hide another that refuses everything.
type outputTopic struct {
	// verdicts tells a few refused records from a topic that refuses every one.
	verdicts consumer.Verdicts
	written  bool                       // in this transaction
	refused  map[consumer.Position]bool // the records that verdicts has counted, while they wait
}

// refuse returns the error of a chunk in which a record was not written.
func (m *member) refuse(point consumer.Checkpoint, records []*kgo.Record, failed kgo.ProduceResult) error {
	r, tooLarge := failed.Record, deadletter.TooLarge(failed.Err)
	err := fmt.Errorf("writing to %s: %w", r.Topic, m.needingWrite(r.Topic, failed.Err))
	forContent := tooLarge || errors.Is(failed.Err, kerr.InvalidRecord)
	// A broker refuses a whole batch. Smaller ones will find the record at fault.
	if forContent && len(records) > 1 {
		if m.suspect, m.suspectBytes = m.chunk.inputs[0], m.chunk.size/2; tooLarge {
			m.chunkBytes = min(m.chunkBytes, m.suspectBytes)
		}
		return fmt.Errorf("%w: %w", errSplit, err)
	}

	input := *m.chunk.inputs[slices.Index(records, r)]
	refusal := &consumer.OutputError{Output: input, Err: err}
	switch topic, isOutput := m.outputs[r.Topic]; {
	case !forContent:
	case isOutput && (m.cfg.Replay || !m.cfg.Block):
		if at := input.Position; !topic.refused[at] && !m.cfg.Replay {
			topic.refused[at] = true
			topic.verdicts.Count()
		}
		refusal.Instead = func(ctx context.Context) ([]byte, consumer.Outcome, error) {
			letter, err := m.letterFor(ctx, point, topic, input, err)
			return append(letter, packedFor(m.cfg.Receipts, input.Data)...), deadletter.Stored, err
		}
	case !isOutput && tooLarge:
		if smaller := deadletter.Shrink(r); smaller != nil {
			packed := append(pack(smaller), packedFor(m.cfg.Receipts, input.Data)...) // now, while the chunk still holds the letter
			refusal.Instead = func(context.Context) ([]byte, consumer.Outcome, error) {
				m.cfg.Client.Log.Warn(deadletter.Shrinking, "topic", input.Topic, "partition", input.Partition, "offset", input.Offset)
				return packed, "", nil
			}
		}
	}
	return refusal
}

// needingWrite adds the permission to the error of a write that was denied.
func (m *member) needingWrite(topic string, err error) error {
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return client.Needing(acl.Write, acl.TransactionalID(m.cfg.ID), err)
	}
	return client.Needing(acl.Write, acl.Topic(topic), err)
}

// errSplit is the error of a transaction that is worth trying again at once.
var errSplit = errors.New("a batch was refused, so batches will be smaller")

func (m *member) letterFor(ctx context.Context, point consumer.Checkpoint, topic *outputTopic, input consumer.Output, failure error) ([]byte, error) {
	if topic.verdicts.Widespread() {
		return nil, fmt.Errorf("every output is being refused, so this one waits; if it is at fault itself, skip it with %s",
			m.cfg.Client.SkipSetting(input.Partition, input.Offset))
	}
	at := input.Position
	letter, err := deadletter.LetterFor(ctx, m.cfg.Client, m.cfg.Letters, m.cfg.Group, at, point.Commits[at.TopicPartition()].TopicID, failure)
	if err != nil {
		return nil, err
	}
	delete(topic.refused, at)
	m.cfg.Client.Log.Error("record dead-lettered", "topic", at.Topic, "partition", at.Partition, "offset", at.Offset, "error", failure)
	return pack(letter), nil
}
