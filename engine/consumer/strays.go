package consumer

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// strays counts the commits that a client has written, and has had no answer to. If a
// connection breaks, the client sends the commit again and reports only the second answer.
// The first copy can still arrive, and undo a later commit.
type strays struct{ atomic.Int64 }

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (s *strays) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, written int, _, _ time.Duration, _ error) {
	if key == kmsg.OffsetCommit.Int16() && written > 0 {
		s.Add(1)
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (s *strays) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.OffsetCommit.Int16() && err == nil {
		s.Add(-1)
	}
}

var errStray = fmt.Errorf("a connection broke during a commit, which could still arrive and undo a later one; %w", ErrRejoin)

// endAfterStray makes the last commit the session's final one if a copy of it may still be
// on its way. A broker refuses that copy once the member is gone. What is committed still
// runs. A service that may repeat records goes on, as a rebalance would repeat some too.
// The caller holds s.committing.
func (s *Session) endAfterStray() {
	if s.cfg.Positions.Recovery == NeverRepeat && s.strays.Load() > 0 {
		s.unsure = true
		s.end(errStray)
	}
}
