package producer

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Outcome is what became of a send.
type Outcome string

const (
	// Acknowledged means that the brokers have confirmed the event.
	Acknowledged Outcome = "acknowledged"
	// Spooled means that the event is stored durably, and will be sent.
	Spooled Outcome = "spooled"
	// Failed means that the event is not in the topic, and never will be.
	Failed Outcome = "failed"
	// Unknown means that the event may or may not be in the topic. Send it
	// again with the same id, so that consumers can tell the repeat.
	Unknown Outcome = "unknown"
)

// Result describes the end of a send. It comes with an error if its Outcome is
// Failed or Unknown.
type Result struct {
	ID string
	// Topic is the declared name of the event's topic.
	Topic   string
	Outcome Outcome
	// Retryable says, after an error, that the same send may succeed later.
	// Otherwise the event or a setting has to change first.
	Retryable bool
	// Partition and Offset locate an acknowledged event, and are otherwise -1.
	Partition int32
	Offset    int64
}

// The errors of sends that never reached Kafka.
var (
	ErrClosed        = errors.New("the producer is closed")
	ErrBufferFull    = errors.New("the send buffer stayed full")
	ErrExpired       = errors.New("the event waited for longer than producer.delivery_timeout")
	ErrBehindFailure = errors.New("not sent, as it would overtake an earlier event that was not acknowledged")
	ErrInvalid       = errors.New("the event cannot be sent")
)

// ErrNoOutcome is what SendEach gives an event that it did not send, or stopped waiting for.
var ErrNoOutcome = errors.New("the event was not sent, or has no outcome yet")

// badBatch reports whether a broker refused a batch for what is in it. The
// client then fails the other records in and behind that batch as well.
func badBatch(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) ||
		errors.Is(err, kerr.RecordListTooLarge) ||
		errors.Is(err, kerr.InvalidRecord)
}

// IsBadEvent reports whether err is the event's own fault.
func IsBadEvent(err error) bool {
	return badBatch(err) || errors.Is(err, ErrInvalid) ||
		err != nil && strings.Contains(err.Error(), "invalid record partitioning choice") // the client has no type for it
}

// refused reports whether err proves that a record was not written, and would
// not be next time. Timeouts and NOT_ENOUGH_REPLICAS prove neither: each can
// follow a write whose reply was lost.
func refused(err error) bool {
	return IsBadEvent(err) ||
		errors.Is(err, kerr.TopicAuthorizationFailed) ||
		errors.Is(err, kerr.ClusterAuthorizationFailed) ||
		errors.Is(err, kerr.InvalidTopicException) ||
		errors.Is(err, kerr.InvalidTimestamp)
}
