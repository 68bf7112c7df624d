// Package retry keeps a consumer's durable retries in a Kafka topic. [Topic] is what a
// service's Definition takes. Package consumer decides what is set aside and when it runs.
//
// The topic has a partition for each of the input's, and each is a log that only the input
// partition's owner appends to. An update holds the keys whose state has changed, and their
// new records. Replaying the updates gives every waiting key without holding any record in
// memory, and a key's records are read from the log when it is due.
//
// # One writer
//
// Kafka has no conditional write, and an instance may not know that it has lost a
// partition. So each update names the offset at which its writer expects it to be stored, and
// counts only if it is stored there. A new owner first appends a claim, which takes that
// offset from any earlier owner. A writer whose update lands elsewhere reads what came in
// between. If that is another's claim it stops, and otherwise it writes the update again.
//
// # Going back in time
//
// A store that holds a service's effects also saves where each log ends. If the store is
// restored, the next owner voids the updates after that position, and the consumer reads the
// input again from the matching offset. Every later update repeats the voided ranges.
//
// Read the files in this order: format.go, reader.go, load.go, log.go, pages.go, queue.go.
package retry
