package verify

import (
	"time"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/overlay"
	"github.com/kgen/kgen/specs"
)

// A run shortens the waits that a deployment may choose, so that faults play out
// in seconds. All other settings are the project's.
const (
	shortSession  = 1500 * time.Millisecond
	shortDelay    = 1500 * time.Millisecond
	shortLease    = 3 * time.Second
	shortShutdown = 3 * time.Second

	// shutdownSlack is added to the shutdown timeout before a stop counts as late.
	shutdownSlack = 7 * time.Second
)

func shorten(spec specs.Spec) overlay.Shortened {
	return overlay.Shortened{Delay: min(spec.Delay, shortDelay), Lease: min(spec.Settings.Dedupe.Lease, shortLease)}
}

func session(spec specs.Spec, c *cluster.Cluster) time.Duration {
	switch {
	case spec.Balancer == specs.BalanceServer:
		return c.ServerSession
	case c.Embedded():
		return shortSession
	default:
		return max(2*shortSession, c.MinSession) // a real network needs more room
	}
}

// patience is the longest that a working service can need to recover, and half a
// minute for a busy machine.
func patience(spec specs.Spec, session time.Duration) time.Duration {
	s := spec.Settings
	return 30*time.Second + 2*session + s.Consumer.CommitInterval + s.Consumer.RetryBackoffMax + s.Transaction.Timeout
}
