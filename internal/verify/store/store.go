// Package store gives a run its scratch part of a database or of Redis, reads
// what the probe left there, and on cue restores it from a backup or takes it
// out of the service's reach.
package store

import (
	"errors"
	"log/slog"
	"time"
)

const (
	// reachTimeout is how long a server may take to answer for the first time.
	reachTimeout = 10 * time.Second
	// outage is how long a server is out of reach.
	outage = 1500 * time.Millisecond
)

// ErrNoGate is the error of whatever needs to keep the service from a store that
// it reaches directly.
var ErrNoGate = errors.New("the store cannot be reached through a relay on this machine, as when its certificate is checked against its host name")

var (
	errUnused = errors.New("the service did not use the store while it was away")

	quiet = slog.New(slog.DiscardHandler)
)
