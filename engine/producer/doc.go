// Package producer sends events to a service's topics, and tells the caller what became
// of each: [Acknowledged], [Spooled], [Failed] or [Unknown].
//
// [New] returns a [Producer]. [NewSpooling] returns one that stores events while
// Kafka is away, and sends them later. A [Batcher] writes several events in one
// Kafka transaction.
//
// # Several topics
//
// An event's Topic chooses one of the producer's destinations. Each has its own queue,
// Kafka client and share of the buffer, so a topic that is down or missing delays no
// other. Order holds within a topic, and what follows describes one topic.
//
// # Order
//
// After one record has failed, franz-go goes on to write later ones, and reports
// the failure too late for a caller to prevent that. So a Producer keeps its own
// queue and sends it in rounds. A round is a set of sends that are given to the
// client together and flushed; the next begins only when all their results have
// been read. If a send fails, the queued sends that must not overtake it fail
// too, with [ErrBehindFailure]. [Order] says which those are.
//
// # Partitions that are down
//
// All partitions share a round, so a slow one delays the others. Once the brokers
// have said for two seconds that a partition cannot take writes, it is left out of
// the rounds: its sends fail at once with [availability.ErrDown], or are spooled.
package producer
