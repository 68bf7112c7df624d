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
	// So is this one, which a letter has if its event's id is known, and not in the id header.
	headerID = "kgen_dlt-event-id"
)

// ownHeaders are those that letter adds.
var ownHeaders = []string{headerTopic, headerPartition, headerOffset, headerTimestamp, headerGroup, headerTopicID, headerError, headerID}

const (
	// maxErrorBytes bounds the error header, which may hold a stack trace.
	maxErrorBytes = 2048
	// maxIDBytes is the size of the longest id that gets a header.
	maxIDBytes = 1024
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

// letter wraps a failed record. Its timestamp is left for the client to set:
// an old one would count against the topic's retention and the send's timeout.
func letter(a *consumer.Attempt, pattern Pattern, group string) *kgo.Record {
	r, reason := a.Record, a.Failure.Error()
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxErrorBytes)], "")
	dead := &kgo.Record{
		Topic: pattern.Topic(r.Topic, group),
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
	if id := a.OwnID(); id != "" && len(id) <= maxIDBytes && id != string(event.Headers(r.Headers).Get(event.IDHeader)) {
		dead.Headers = append(dead.Headers, event.Header{Key: headerID, Value: []byte(id)})
	}
	return dead
}

var errForeign = errors.New("is not a dead letter: it lacks the kafka_dlt-original headers")

// unwrap returns an Attempt for as much of its record as a letter holds.
func unwrap(r *kgo.Record) (*consumer.Attempt, error) {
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
	a := &consumer.Attempt{Record: &kgo.Record{
		Topic:     string(topic),
		Partition: int32(binary.BigEndian.Uint32(partition)),
		Offset:    int64(binary.BigEndian.Uint64(offset)),
		Timestamp: time.UnixMilli(int64(binary.BigEndian.Uint64(timestamp))),
		Key:       r.Key,
		Value:     r.Value,
		Headers:   headers,
	}}
	copy(a.TopicID[:], h.Get(headerTopicID))
	return a, nil
}
