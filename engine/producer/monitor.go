package producer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
)

const (
	// checkInterval is how often the brokers are asked about the partitions, while
	// a round is slow or a partition is down.
	checkInterval = 250 * time.Millisecond
	// downGrace is how long a partition may be down before its sends fail. An
	// election does not count: the old leader is named until it is over.
	downGrace = 2 * time.Second
)

// A monitor keeps a partition that is down from holding up the rounds, which all
// partitions share. It cancels a round that waits for nothing else, and fails
// later sends to that partition at once.
type monitor struct {
	topic *availability.Topic

	mu      sync.Mutex
	began   time.Time               // of the round under way
	cancel  context.CancelCauseFunc // ends that round; nil between rounds
	waiting []int                   // its records without an outcome, by partition
}

// status names no partition as down if all are: with nothing to hold up, sends
// may as well wait, as in any outage.
func (m *monitor) status() availability.Status {
	status := m.topic.Status()
	if status.Affected == status.Partitions {
		status.Down = nil
	}
	return status
}

// admit returns the sends of a round that may go, and fails the others.
func (m *monitor) admit(round []*send) []*send {
	status := m.status()
	if len(status.Down) == 0 {
		return round
	}
	return slices.DeleteFunc(slices.Clone(round), func(s *send) bool {
		if err := m.topic.Check(s.record, status); err != nil {
			s.err = fmt.Errorf("sending to %s: %w", s.record.Topic, err)
		}
		return s.err != nil
	})
}

// beginRound returns the context of a round's records. Call end when all have ended.
func (m *monitor) beginRound() (ctx context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began, m.cancel = time.Now(), cancel
	return ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.cancel = nil
		clear(m.waiting)
		cancel(nil)
	}
}

// OnProduceRecordPartitioned implements kgo.HookProduceRecordPartitioned.
func (m *monitor) OnProduceRecordPartitioned(r *kgo.Record, _ int32) { m.count(r.Partition, 1) }

func (m *monitor) count(partition int32, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for int(partition) >= len(m.waiting) {
		m.waiting = append(m.waiting, 0)
	}
	m.waiting[partition] += n
}

// run returns when ctx ends.
func (m *monitor) run(ctx context.Context, cl *kgo.Client) {
	for client.Sleep(ctx, checkInterval) {
		m.mu.Lock()
		slow := m.roundIsSlow()
		m.mu.Unlock()
		if !slow && m.topic.Status().Affected == 0 {
			continue
		}
		m.topic.Refresh(ctx, cl, 0)
		if m.cancelStuckRound() {
			cl.ForceMetadataRefresh() // only then does the client look at the records' context
		}
	}
}

// roundIsSlow needs m.mu held.
func (m *monitor) roundIsSlow() bool { return m.cancel != nil && time.Since(m.began) > checkInterval }

// cancelStuckRound cancels a round that waits only for partitions that are down.
func (m *monitor) cancelStuckRound() bool {
	down := m.status().Down
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.roundIsSlow() {
		return false
	}
	var cause error
	for p, records := range m.waiting {
		if records <= 0 {
			continue
		}
		if cause = down[int32(p)]; cause == nil {
			return false
		}
	}
	if cause != nil {
		m.cancel(cause)
	}
	return cause != nil
}
