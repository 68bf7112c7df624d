// Package outbox publishes an event if and only if a database transaction commits.
// Start with [Set.Enqueue], which inserts the event as a row in that transaction. Its
// topic's [Relay] then sends the committed rows to Kafka, and deletes them. [Table]
// connects both to a service. If another program sends the rows, a [Sweeper] takes the
// place of the relays.
//
// Rows that must be sent in order, such as those of one key, form a lane. A row that
// cannot be sent is held: it and the later rows of its lane are retried separately, so
// that they do not delay other lanes.
package outbox

import (
	"cmp"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/sqldb"
)

// Outbox holds the events of one topic.
type Outbox struct {
	DB *sqldb.DB
	// Service is the name by which the topic's lease says whose rows these are.
	Service string
	// External is set if another program sends the rows. None is then held, so ListHeld
	// and Discard take any.
	External bool
	// Topic is the name in Kafka, which the rows carry. Name is the one that the
	// service declares, if that differs.
	Topic, Name    string
	Order          producer.Order
	Stamp          event.Stamp
	MaxRecordBytes int
	Tracer         producer.Tracer // nil without tracing

	readBytes int // its share of batchBytes, or 0 for all
}

// Set is a service's outboxes, which share one table. The first gets the events that
// name no topic.
type Set []Outbox

func (o Outbox) name() string { return cmp.Or(o.Name, o.Topic) }

func (s Set) topics() event.Topics {
	topics := make(event.Topics, len(s))
	for i, o := range s {
		topics[i] = event.Topic{Name: o.name(), InKafka: o.Topic}
	}
	return topics
}
