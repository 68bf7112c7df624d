package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// headerInSource marks a letter that holds only its record's position. Its value
// is the version of that form.
const headerInSource = "kgen_dlt-in-source"

// TooLarge reports whether a broker or the client refused a record for its size.
func TooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// Shrinking is the message to log when the result of Shrink is stored.
const Shrinking = "the dead letter is too large, and will hold only its position: replay it before its topic deletes the record"

// Shrink returns a letter that has only its record's position and error, or nil if
// letter is already shrunk. A record that fitted its topic only as part of a
// compressed batch may not fit the dead-letter topic. A replay then reads the record
// from the source topic.
func Shrink(letter *kgo.Record) *kgo.Record {
	if isShrunk(letter) {
		return nil
	}
	first := len(letter.Headers) - 1
	for first > 0 && letter.Headers[first].Key != headerTopic {
		first--
	}
	own := slices.Clone(letter.Headers[first:])
	if id := event.Headers(letter.Headers).Get(event.IDHeader); len(id) <= maxIDBytes && id != nil && event.Headers(own).Get(headerID) == nil {
		own = append(own, event.Header{Key: headerID, Value: id})
	}
	return &kgo.Record{Topic: letter.Topic, Headers: append(own, event.Header{Key: headerInSource, Value: []byte("1")})}
}

func isShrunk(letter *kgo.Record) bool {
	return letter.Value == nil && event.Headers(letter.Headers).Get(headerInSource) != nil
}

var errGone = errors.New("the record is no longer in its topic")

// read fetches one record. It returns errGone if the topic with that id lacks it.
func read(ctx context.Context, cfg client.Config, at consumer.Position, topicID [16]byte) (*kgo.Record, error) {
	cl, err := cfg.New(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{at.Topic: {at.Partition: kgo.NewOffset().At(at.Offset)}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(1), client.Silent())
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for {
		fetches := cl.PollRecords(ctx, 1)
		switch err := fetches.Err(); {
		case errors.Is(err, kerr.OffsetOutOfRange):
			return nil, errGone
		case err != nil:
			return nil, fmt.Errorf("reading %d:%d of %s: %w", at.Partition, at.Offset, at.Topic, err)
		}
		for r := range fetches.RecordsAll() {
			if id := fetches[0].Topics[0].TopicID; r.Offset != at.Offset || topicID != [16]byte{} && id != topicID {
				return nil, errGone
			}
			return r, nil
		}
	}
}

// open returns an Attempt for the record that a letter was made from. If the letter is
// shrunk and the record has been deleted, it returns errGone, and an Attempt with the
// little that the letter holds.
func open(ctx context.Context, cfg client.Config, letter *kgo.Record) (*consumer.Attempt, error) {
	a, err := unwrap(letter)
	if err != nil || !isShrunk(letter) {
		return a, err
	}
	r := a.Record
	whole, err := read(ctx, cfg, consumer.Position{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}, a.TopicID)
	if err == nil {
		a.Record = whole
	}
	return a, err
}

// LetterFor makes the dead letter of a record that the consumer has finished and no
// longer holds in memory, by fetching the record again. In a replay that record is
// itself a letter, and the new one is made from its original.
func LetterFor(ctx context.Context, cfg client.Config, pattern Pattern, group string, at consumer.Position, topicID [16]byte, failure error) (*kgo.Record, error) {
	r, err := read(ctx, cfg, at, topicID)
	a := &consumer.Attempt{Record: r, TopicID: topicID}
	switch {
	case errors.Is(err, errGone):
		a.Record = &kgo.Record{Topic: at.Topic, Partition: at.Partition, Offset: at.Offset}
	case err == nil && at.Topic == pattern.Topic(string(event.Headers(r.Headers).Get(headerTopic)), group):
		a, err = open(ctx, cfg, r)
	}
	if err != nil && !errors.Is(err, errGone) {
		return nil, err
	}
	if a.Failure = failure; err != nil {
		return Shrink(letter(a, pattern, group)), nil
	}
	return letter(a, pattern, group), nil
}
