// Package history judges what a service did against what it promises. It does no I/O.
package history

import (
	"fmt"
	"time"
)

// History is everything that was observed of one service. Its times all come
// from one machine's clock, but for those of records.
type History struct {
	// Input is the service's topic as a read-committed reader sees it, in offset
	// order within each partition.
	Input []Record
	// Deduped says that records with one ID are one piece of work.
	Deduped bool

	Runs    []Run    // each process's in the order of their beginnings
	Commits []Commit // in the order stored, where that is known
	// Reached are the group's offsets when the run ended. Nil means that it is
	// known to have read everything.
	Reached map[int32]int64
	// Ends, if set, are how far the group had to get. A spool or a relay may
	// still send a repeat after that.
	Ends map[int32]int64

	// Queued are the writes to the retry topic, each process's in order.
	Queued []Queued

	Effects []string // the IDs that took effect in the store, in that order
	Outputs []Output // as a read-committed reader sees them
	Letters []Letter

	Sends  []Send  // each process's in the order in which it made them
	Writes []Write // to an outbox, each key's in the order of their commits

	Processes []Process
	Faults    []Fault
	Restores  []Restore
	Restarts  []Restart
	Stalls    []Stall
}

// Record is an event at a position in the topic. An event that was sent twice is
// two records with one ID.
type Record struct {
	ID        string
	Key       string
	Version   int64 // 0 without a version guard
	Partition int32
	Offset    int64
	Time      time.Time // its timestamp
	Poison    bool      // no attempt at it can succeed
	Reuses    string    // the ID of the event whose id it shows to the service, if not its own
	Digest    uint64    // of its key, value and headers
	// Route names the handler that it is for, in a service that has routes. There is
	// no such handler if its type is Ignored or Unknown.
	Route            string
	Ignored, Unknown bool
	// Foreign is set if it lacks its topic's codec or envelope, and so reaches no handler.
	Foreign bool
	// Under durable retries, Value is its value, and SetAside when the retry topic first held that.
	Value    string
	SetAside time.Time
}

func (r Record) String() string { return fmt.Sprintf("%s at %d:%d", r.ID, r.Partition, r.Offset) }

// Run is one call of the handler. A time is zero if it never got that far.
type Run struct {
	Process              string
	ID                   string
	Route                string // of the handler
	Decoding             bool   // the record could not be decoded, and so the handler was not called
	Partition            int32
	Offset               int64
	Began, Effect, Ended time.Time
	BatchBegan           time.Time // the call of the handler that it is part of, if that is noted
	Returned             time.Time // with success. In a batch, that is once all its messages have ended
	Error                string
	Attempt              int           // as the service numbered it
	Deferral             time.Duration // that it asked the service to wait before the next
}

// Commit is one offset that the brokers stored for the group, at some moment
// from Asked to Answered.
type Commit struct {
	Process         string
	Partition       int32
	Offset          int64
	Asked, Answered time.Time
}

// Output is a record in a processor's output topic.
type Output struct {
	ID    string
	Of    string // the ID of its input
	Topic string
}

// Letter is a record in the dead-letter topic, with the position that it names.
type Letter struct {
	ID        string
	Partition int32
	Offset    int64
	Digest    uint64 // without the headers that make it a letter
}

// Process is one life of an instance.
type Process struct {
	Name           string // its instance's and a number, such as a2
	Instance       string
	Started, Ended time.Time
	Stopped        time.Time // when it got SIGTERM
	Killed         bool
	Panicked       bool
	Pauses         []Span
	Log            string // the last of it
}

// Span is a stretch of time.
type Span struct{ From, To time.Time }

// Fault is one that was injected, from its start to the service's recovery.
type Fault struct {
	Span
	Name    string
	Process string // its victim, if it had just one
}

// Stall is something that the service did not do, however long it was given.
type Stall struct {
	Time    time.Time
	Awaited string
}
