package deadletter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/topics"
)

// A state is what has become of a letter.
type state string

const (
	pending   state = "pending"
	replayed  state = "replayed" // whether or not it failed again, and so has a new letter
	discarded state = "discarded"
)

// A receipt is a record of the receipts topic. It gives the state of a letter that was dealt
// with while an earlier one stayed pending, which an offset cannot say. The last one counts.
type receipt struct {
	Format    int    `json:"format"`
	TopicID   []byte `json:"topic_id"` // of the dead-letter topic
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	State     state  `json:"state"`
	// Store is the kind of store that has the effect of a replay, if one holds effects.
	Store string `json:"store,omitempty"`
}

const receiptFormat = 1

// Receipts returns t with the name and the settings of an input's receipts topic.
func Receipts(t topics.Topic, group string) topics.Topic {
	t.Name, t.Partitions, t.MaxBytes = ReceiptsTopic(t.Name, group), 1, 0
	t.Configs["cleanup.policy"], t.Configs["retention.ms"] = "delete", "-1"
	return t
}

func (b Backlog) receiptsTopic() string { return ReceiptsTopic(b.Consumer.Topic, b.Consumer.Group) }

// receipt returns the record that gives a letter a state.
func (b Backlog) receipt(topicID [16]byte, letter place, s state) *kgo.Record {
	r := receipt{Format: receiptFormat, TopicID: topicID[:], Partition: letter.partition, Offset: letter.offset, State: s}
	if s == replayed && b.confirmsReceipts() {
		r.Store = b.Consumer.Positions.Store
	}
	value, _ := json.Marshal(r) // it has nothing that can fail
	return &kgo.Record{Topic: b.receiptsTopic(), Key: fmt.Appendf(nil, "%x/%d/%d", topicID, letter.partition, letter.offset), Value: value}
}

type place struct {
	partition int32
	offset    int64
}

// receipts is what the receipts topic says of the letters of the present dead-letter topic.
type receipts struct {
	topicID [16]byte
	states  map[place]state
	end     int64
	// lost has the letters whose replays the store has no record of, which are pending again.
	lost []place
}

func (r receipts) stateOf(letter *kgo.Record) state {
	return cmp.Or(r.states[place{letter.Partition, letter.Offset}], pending)
}

// confirmedRow returns the partition number under which a store that holds effects saves how far
// it has seen the receipts of a partition's letters. A restore takes that back with the effects.
func confirmedRow(partition int32) int32 { return -1 - partition }

func (b Backlog) confirmsReceipts() bool { return b.Consumer.Positions.Recovery == consumer.ReadAgain }

func (b Backlog) readReceipts(ctx context.Context, admin *kadm.Client) (r receipts, err error) {
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	topic := b.receiptsTopic()
	details, err := admin.ListTopics(asking, b.Topic(), topic)
	switch err = cmp.Or(err, details[b.Topic()].Err, details[topic].Err); {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return r, fmt.Errorf("%w: grant this service READ on topic %s, which says which letters were discarded (%w)", consumer.ErrFatal, topic, err)
	case errors.Is(details[topic].Err, kerr.UnknownTopicOrPartition):
		return receipts{topicID: details[b.Topic()].ID}, nil
	case err != nil:
		return r, fmt.Errorf("describing %s: %w", topic, err)
	case len(details[topic].Partitions) > 1:
		return r, fmt.Errorf("%w: %s must have one partition, and has %d", consumer.ErrFatal, topic, len(details[topic].Partitions))
	}
	var saved map[int32]consumer.Saved
	if b.confirmsReceipts() {
		saved, err = b.Consumer.Positions.Keeper.Load(asking, b.Topic())
	}
	// Not the last stable offset: the transaction of an earlier replay may still be ending.
	starts, startErr := admin.ListStartOffsets(asking, topic)
	ends, endErr := admin.ListEndOffsets(asking, topic)
	if err := cmp.Or(err, startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return r, fmt.Errorf("reading %s: %w", topic, err)
	}

	r = receipts{topicID: details[b.Topic()].ID, states: make(map[place]state), end: ends[topic][0].Offset}
	lost := make(map[place]bool)
	err = scan(ctx, b.Consumer, topic, map[int32]span{0: {start: starts[topic][0].Offset, end: r.end}}, func(record *kgo.Record) error {
		var got receipt
		if err := json.Unmarshal(record.Value, &got); err != nil || got.Format != receiptFormat {
			return fmt.Errorf("%w: record %d of %s is not a receipt in format %d: if a newer build wrote it, use that", consumer.ErrFatal, record.Offset, topic, receiptFormat)
		}
		if letter := (place{got.Partition, got.Offset}); slices.Equal(got.TopicID, r.topicID[:]) {
			r.states[letter] = got.State
			lost[letter] = b.confirmsReceipts() && got.Store == b.Consumer.Positions.Store && record.Offset >= saved[confirmedRow(got.Partition)].Offset
		}
		return nil
	})
	for letter, isLost := range lost {
		if isLost {
			r.states[letter], r.lost = pending, append(r.lost, letter)
		}
	}
	if err == nil && starts[topic][0].Offset > 0 {
		err = fmt.Errorf("%w: %s has deleted receipts, so letters that were replayed or discarded may look pending. "+
			"Note what `dlq list` shows, delete that topic, run `topics apply`, and discard the letters that must not run", consumer.ErrFatal, topic)
	}
	return r, err
}

// prepareReceipts creates the receipts topic if need be, and makes sure that it can be written,
// before any letter is run.
func (b Backlog) prepareReceipts(ctx context.Context, admin *kadm.Client, w *Writer) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	details, err := admin.ListTopics(ctx, b.Topic())
	if err = cmp.Or(err, details.Error()); err == nil {
		err = topics.Apply(ctx, b.Consumer.Client, nil, Receipts(topics.ReplicatedLike(b.Consumer.Topic, details[b.Topic()]), b.Consumer.Group))
	}
	if err == nil {
		err = w.Store(ctx, nil, b.receipt([16]byte{}, place{-1, -1}, pending))
	}
	if err != nil {
		return fmt.Errorf("writing to %s: run `%s topics apply`, and grant this service READ and WRITE on that topic: %w", b.receiptsTopic(), b.Consumer.Client.Name, err)
	}
	return nil
}
