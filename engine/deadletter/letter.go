// Package deadletter decides when a record has failed for good, stores it in a
// dead-letter topic, and replays it from there. The stored copy, with headers that say
// where it came from and why it failed, is called a letter.
package deadletter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// The headers are Spring Kafka's, which existing tools read.
const (
	headerTopic     = "kafka_dlt-original-topic"
	headerPartition = "kafka_dlt-original-partition"
	headerOffset    = "kafka_dlt-original-offset"
	headerTimestamp = "kafka_dlt-original-timestamp"
	headerGroup     = "kafka_dlt-original-consumer-group"
	headerError     = "kafka_dlt-exception-message"
	// This header is kgen's own. A replay needs it to give a record the same
	// consumer.OffsetID as before.
	headerTopicID = "kgen_dlt-original-topic-id"
)

// ownHeaders are those that letter adds.
var ownHeaders = []string{headerTopic, headerPartition, headerOffset, headerTimestamp, headerGroup, headerTopicID, headerError}

const (
	// maxErrorBytes bounds the error header, which may hold a stack trace.
	maxErrorBytes = 2048
	// Headroom is how much larger than its record a dead letter can be.
	Headroom = 8 << 10
	// MaxBytes is the client's size limit for a dead letter. It is high because a
	// topic's limit applies after compression, so a record that fitted its topic may be
	// far larger than that limit.
	MaxBytes = 96 << 20
	// BatchBytes is how many bytes of dead letters may be in flight together. With
	// MaxBytes as its limit, the client could otherwise build a batch that the topic
	// refuses.
	BatchBytes = 768 << 10
)

// Topic names the dead-letter topic. It includes the group because a record
// that fails one reader of a topic may be fine for the others.
func Topic(topic, group string) string { return topic + "." + group + ".dlt" }

// letter wraps a failed record. Its timestamp is left for the client to set:
// an old one would count against the topic's retention and the send's timeout.
func letter(a *consumer.Attempt, group string) *kgo.Record {
	r, reason := a.Record, a.Failure.Error()
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxErrorBytes)], "")
	return &kgo.Record{
		Topic: Topic(r.Topic, group),
		Key:   r.Key,
		Value: r.Value,
		Headers: append(slices.Clip(r.Headers),
			event.Header{Key: headerTopic, Value: []byte(r.Topic)},
			event.Header{Key: headerPartition, Value: binary.BigEndian.AppendUint32(nil, uint32(r.Partition))},
			event.Header{Key: headerOffset, Value: binary.BigEndian.AppendUint64(nil, uint64(r.Offset))},
			event.Header{Key: headerTimestamp, Value: binary.BigEndian.AppendUint64(nil, uint64(r.Timestamp.UnixMilli()))},
			event.Header{Key: headerGroup, Value: []byte(group)},
			event.Header{Key: headerTopicID, Value: slices.Clone(a.TopicID[:])},
			event.Header{Key: headerError, Value: []byte(reason)},
		),
	}
}

var errForeign = errors.New("is not a dead letter: it lacks the kafka_dlt-original headers")

// original returns the record that a letter was made from.
func original(r *kgo.Record) (*kgo.Record, error) {
	h := event.Headers(r.Headers)
	topic, partition, offset, timestamp := h.Get(headerTopic), h.Get(headerPartition), h.Get(headerOffset), h.Get(headerTimestamp)
	if len(topic) == 0 || len(partition) != 4 || len(offset) != 8 || len(timestamp) != 8 {
		return nil, fmt.Errorf("record %d:%d of %s %w", r.Partition, r.Offset, r.Topic, errForeign)
	}
	// Only the last of each name is ours: the record may have come from
	// another dead-letter topic.
	headers := slices.Clone(r.Headers)
	if isShrunk(r) {
		headers = nil
	}
	for _, name := range ownHeaders {
		for i, header := range slices.Backward(headers) {
			if header.Key == name {
				headers = slices.Delete(headers, i, i+1)
				break
			}
		}
	}
	return &kgo.Record{
		Topic:     string(topic),
		Partition: int32(binary.BigEndian.Uint32(partition)),
		Offset:    int64(binary.BigEndian.Uint64(offset)),
		Timestamp: time.UnixMilli(int64(binary.BigEndian.Uint64(timestamp))),
		Key:       r.Key,
		Value:     r.Value,
		Headers:   headers,
	}, nil
}
