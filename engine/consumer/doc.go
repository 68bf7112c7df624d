// Package consumer reads one topic with a pool of workers. Records of different
// keys run at once, even within a partition, and those of one key run in order.
//
// [New] takes a [Config] and a [Step], the function that tries one record. A Step
// that returns an error is called again after a backoff. Decoding, deduplication
// and dead letters are all Steps that wrap other Steps.
//
// # The path of a record
//
// Each polled record becomes a task, and goes into the window of its partition.
// A window holds a partition's records from the oldest unfinished one to the
// newest. When it is full the partition is paused, which bounds memory.
//
// The scheduler puts each task in a lane, the queue of tasks that must run in
// order. [Order] says whether that is a key's tasks or a partition's. Workers
// take the oldest tasks that are first in their lanes. What a worker takes at
// once is its claim: one task, or up to 64 while the Step is fast.
//
// Tasks finish in any order, but a committed offset covers all records before it.
// So [CommitAfterHandling] commits only the finished prefix of a window: the
// records before its oldest unfinished one. [CommitBeforeHandling] commits first,
// and starts a task only once the broker has confirmed that commit.
//
// The tracker holds the windows and the scheduler, and makes these decisions
// without I/O. The [Consumer] guards it with one lock, and runs the workers. A
// [Session] does the polling and committing, for the lifetime of one client.
//
// # Batches
//
// With [Batching], the tracker gathers the oldest tasks into a batch, which may hold many
// tasks of one lane, and a worker passes it to a [BatchStep]. A failed batch goes back to
// the scheduler, with a limit on the size of its tasks' next batches. A task that ends up
// alone goes to the Step, so only there can a record fail.
//
// # Durable retries
//
// With [Retries], a task that keeps failing while others succeed is set aside: its record
// and the later ones of its lane go into a [Queue], and count as finished. A commit stores
// them there before it moves the offset. When the key is due, its entries become tasks again.
//
// # Rebalances and stops
//
// When a partition is revoked or the consumer stops, the session hands the
// partition over. Its window drains: it admits no more tasks, and runs those that
// the commit needs until a deadline. The session then cancels what is left, and
// commits. For a partition that is lost, it commits nothing. A commit can list the
// records that finished above its offset, so that the next owner passes over them.
//
// # Where a partition resumes
//
// Kafka forgets the offsets of a group that has long been empty, and a service's
// database can be restored to an earlier state. So a [Keeper] holds a second copy
// of each position, and the two are compared whenever a partition is assigned.
//
// # Records that kill the process
//
// Each commit's metadata counts the owners of the partition that have died in a
// row. After a few deaths its records run one at a time, until the one at fault
// is found. [Isolation.Run] then fails that record without running it.
//
// # Reading the code
//
// Read the files in this order:
//
//  1. What a caller sees: step.go, message.go, consumer.go.
//  2. The decisions: task.go, window.go, scheduler.go, lanes.go, tracker.go,
//     marks.go, and the two rules in commitafter.go and commitfirst.go.
//  3. The workers: claim.go, backoff.go. For batches: batch.go, gather.go, batchworker.go.
//  4. Kafka: session.go, group.go (or manual.go), poll.go, commit.go, handover.go.
//  5. Where to resume: positions.go, resume.go, survey.go, assign.go, keeper.go.
//  6. Records that kill the process: crashes.go, crashsearch.go, isolate.go,
//     isolation.go.
//  7. Durable retries: queue.go, waiting.go, setaside.go, reload.go, queueserver.go.
//
// The rest can be read as needed. Among them, unpack.go bounds the memory of
// fetches, output.go deals with outputs that a transaction could not write,
// extent.go and finished.go write and read the list of finished records, and
// status.go, lag.go and rewind.go serve operators.
package consumer
