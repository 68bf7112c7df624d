package topics

import (
	"math"
	"strconv"
	"time"
)

// Retention says which of its records a topic keeps. The zero value leaves that to the
// cluster's defaults.
type Retention struct {
	// Time is how long a record is kept, or Forever. It has no effect with CleanupCompact.
	Time time.Duration
	// Cleanup is CleanupDelete if it is empty and Time is set.
	Cleanup Cleanup
}

// Forever is the Time of a topic that deletes no record for its age.
const Forever = time.Duration(math.MaxInt64)

// Cleanup is a topic's cleanup.policy.
type Cleanup string

const (
	// CleanupDelete keeps every record until it is too old.
	CleanupDelete Cleanup = "delete"
	// CleanupCompact keeps each key's latest record, however old.
	CleanupCompact Cleanup = "compact"
	// CleanupBoth keeps each key's latest record until it is too old.
	CleanupBoth Cleanup = "compact,delete"
)

// Stated reports whether r departs from leaving everything to the cluster.
func (r Retention) Stated() bool { return r != Retention{} }

// Compacts reports whether a record is removed once a later one has its key.
func (r Retention) Compacts() bool { return r.Cleanup == CleanupCompact || r.Cleanup == CleanupBoth }

// Policy returns the cleanup.policy that r asks for, if it asks for any.
func (r Retention) Policy() Cleanup {
	if r.Cleanup == "" && r.Time != 0 {
		return CleanupDelete
	}
	return r.Cleanup
}

// MaxAge returns the age at which a record is deleted: Forever if none is, and 0 if that is
// left to the cluster.
func (r Retention) MaxAge() time.Duration {
	if r.Cleanup == CleanupCompact {
		return Forever
	}
	return r.Time
}

// Milliseconds returns Time as a value of retention.ms.
func (r Retention) Milliseconds() int64 {
	if r.Time == Forever {
		return -1
	}
	return r.Time.Milliseconds()
}

// Keeping returns t with the configs that r asks for.
func (t Topic) Keeping(r Retention) Topic {
	if r.Stated() {
		t.Configs["cleanup.policy"] = string(r.Policy())
	}
	if r.Time != 0 && r.Cleanup != CleanupCompact {
		t.Configs["retention.ms"] = strconv.FormatInt(r.Milliseconds(), 10)
		t.Configs["retention.bytes"] = "-1" // or the cluster's default could delete records sooner
	}
	return t
}
