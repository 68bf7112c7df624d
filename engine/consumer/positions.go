package consumer

import (
	"context"
	"errors"
)

// Positions says where a consumer keeps its positions besides the group's
// offsets, which Kafka forgets once the group has been empty for a week.
type Positions struct {
	Keeper   Keeper // nil for nowhere
	Recovery Recovery
	// Store names the kind of store, if any, that the Keeper is part of. A store is the
	// database that holds the service's effects or ids. A commit that carries the name
	// proves that the store had saved its offset.
	Store string
	// NeverQueued is set for a topic that cannot have a retry queue. The Keeper's negative
	// partitions are then left to the caller.
	NeverQueued bool
}

// Recovery is what a consumer can do when Kafka and its Keeper disagree.
type Recovery int

const (
	// Repeat resumes from a saved position even if that is a little old, and so may run
	// records again.
	Repeat Recovery = iota
	// NeverRepeat resumes only from a saved position that is Exact, and otherwise
	// refuses to start.
	NeverRepeat
	// ReadAgain is for a store that holds the effects. If the store is behind, the
	// consumer reads again from the store's position, which restores what was lost.
	ReadAgain
	// ReportLoss is for a store that only remembers effects made elsewhere. If the
	// store is behind, reading again would repeat them, so the consumer logs the loss
	// and goes on.
	ReportLoss
)

// A Keeper stores a second copy of one group's positions, outside Kafka's group
// offsets. It is safe for concurrent use.
type Keeper interface {
	// Load returns the saved positions of a topic's partitions.
	Load(ctx context.Context, topic string) (map[int32]Saved, error)
	// Take makes this instance the one that saves a partition's position. The
	// Owner and Serial are those that Load returned: it fails if they have changed.
	Take(ctx context.Context, topic string, partition int32, at Saved) error
	// Save is called before each commit of progress. If it fails, the commit is not
	// made.
	Save(ctx context.Context, topic string, positions map[int32]Saved) error
	// Check returns ErrBehind or ErrRejoin if Save would, and writes nothing.
	Check(ctx context.Context, topic string, partitions []int32) error
}

// Saved is a partition's position in a Keeper.
type Saved struct {
	TopicID  [16]byte
	Offset   int64
	Metadata string // of the commit
	// Exact is set if the group's commit has not passed Offset.
	Exact bool
	// Owner and Serial identify the last write: the instance that made it, and a number
	// that each write raises. Only a store uses them.
	Owner  string
	Serial int64
}

var (
	// ErrBehind is the error of a store that has lost writes. Such a store is said to
	// be behind.
	ErrBehind = errors.New("the store is behind, as after a restore or a failover")
	// ErrDenied is the error of a Keeper that the service may not read.
	ErrDenied = errors.New("the service cannot tell whether it has run before")
)
