package consumer

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Retries configures durable retries. A record that keeps failing while others succeed is
// set aside in a Queue, the later records of its key go in behind it, and the commit moves
// past them all. They need CommitAfterHandling, an Order of ByKey or Unordered, and a Step
// that leaves no Outputs.
type Retries struct {
	Queue Queue // nil to retry in memory only
	// MaxAge is how long after a record was set aside its Attempt expires.
	MaxAge     time.Duration
	MaxBackoff time.Duration
	// MaxKeys is how many keys may wait. Further records that fail stay in their windows.
	MaxKeys int
}

// SetAside is the outcome of a record that went into the retry queue. It is counted again
// when it finishes.
const SetAside Outcome = "set_aside"

// A Queue stores the records of one topic and group that are set aside. It has a log for
// each partition, which moves with the partition from owner to owner.
type Queue interface {
	// Take makes the caller the only writer of a partition's log, and returns the keys that
	// wait in it. Updates from position end on are undone, unless end is WholeLog.
	Take(ctx context.Context, partition int32, end int64) (Taken, error)
}

// WholeLog is the end that leaves out no update.
const WholeLog int64 = -1

// Taken is a partition's queue as its new owner finds it.
type Taken struct {
	Log  QueueLog
	Keys []KeyState
	// Reached is the position after the last update that counts, or 0 if there is none.
	Reached int64
	// Incomplete is set if earlier updates that were still needed have been deleted.
	Incomplete bool
}

// A QueueLog is one partition's part of a Queue. It is safe for concurrent use. Once another
// owner has taken it, its methods return ErrRejoin.
type QueueLog interface {
	// Append stores all of an update or none of it, and returns its position. After an
	// error it may be stored all the same. It gives up within seconds unless it is making
	// progress, as the commits of other partitions wait for it.
	Append(context.Context, Update) (int64, error)
	// End is the position after the last update that was confirmed.
	End() int64
	// Read returns a page for each want. It stops early once the pages hold as much as limit,
	// or when it has taken long.
	Read(ctx context.Context, wants []Want, limit Limit) ([]Page, error)
	// Woken returns the IDs of the keys that an operator has made due since the last call.
	Woken(context.Context) ([]uint64, error)
	// Trim deletes what is no longer needed.
	Trim(context.Context) error
}

// KeyState is all that is kept in memory of a key that waits. A record that follows no
// other counts as a key of its own.
type KeyState struct {
	ID uint64
	// The key's entries are numbered. Those from First up to Next wait, so the key is done
	// when the two are equal.
	First, Next uint64
	// From is a position in the log, at or before that of entry First.
	From int64
	Key  string // its first 200 bytes
	// Unproven is set if the key may have been set aside in an outage. Its records do not
	// expire until some handler has succeeded.
	Unproven bool

	// The rest is about entry First.
	Offset   int64
	Since    time.Time // when it was set aside
	Attempts int
	Refused  bool // as in Attempt
	Due      time.Time
	Error    string
}

// ThisUpdate stands for the position of the Update that it is in.
const ThisUpdate int64 = -1

// An Entry is a record in a queue.
type Entry struct {
	Record  *kgo.Record
	TopicID [16]byte
	Since   time.Time
	// At is the position of the update that it was read from, or 0.
	At int64
}

// An Update is what has changed in a partition's queue. It states each key's condition in
// full, so it does no harm to store it twice.
type Update struct {
	Keys []KeyUpdate
	// Oldest is the lowest From of all the keys that wait, changed or not.
	Oldest int64
}

// A KeyUpdate is a key's new state, and its new entries: the last before Next.
type KeyUpdate struct {
	KeyState
	Added []Entry
}

// A Want asks for a key's entries from number First up to Next, which are at or after
// position From. It is satisfied by as much as Limit.
type Want struct {
	ID          uint64
	First, Next uint64
	From        int64
	Limit       Limit
}

// A Page answers a Want. Its entries are numbered from First, which is higher than was
// wanted if the log has lost some. From is where to look for further ones.
type Page struct {
	First   uint64
	Entries []Entry
	From    int64
}

// WaitingKey describes a key for an operator.
type WaitingKey struct {
	Partition int32
	Records   uint64
	KeyState
}

// queueRow returns the partition number under which a store that holds effects saves the
// End of a partition's log. If the store goes back in time, so does the queue: a record whose
// effect was lost waits again.
func queueRow(partition int32) int32 { return -1 - partition }

func (cfg Config) savesQueues() bool {
	return cfg.Retries.Queue != nil && cfg.Positions.Recovery == ReadAgain
}
