package producer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
)

// ErrNoLeader is the error of a send to a partition that has no leader.
var ErrNoLeader = errors.New("its partition has no leader")

const (
	// leaderCheck is how often the brokers are asked, while a round is slow or a
	// partition has no leader.
	leaderCheck = 250 * time.Millisecond
	// leaderGrace is how long a partition may lack a leader before its sends fail.
	// An election leaves none without one: the old leader is named until it is over.
	leaderGrace = 2 * time.Second
)

// leaders keeps a partition without a leader from holding up the rounds, which
// all partitions share. It ends the round that waits for nothing else, and turns
// later sends to that partition away at once.
type leaders struct {
	topic       string
	partitioner kgo.Partitioner
	lacking     atomic.Pointer[leaderless] // nil while there are none

	mu      sync.Mutex
	began   time.Time          // of the round under way
	giveUp  context.CancelFunc // ends that round; nil between rounds
	waiting map[int32]int      // its records without an outcome, by partition
}

type leaderless struct {
	partitions map[int32]bool
	of         int // how many the topic has
}

func newLeaders(cfg Config) *leaders {
	l := &leaders{topic: cfg.Topic, partitioner: cfg.Client.Writes.Partitioner, waiting: make(map[int32]int)}
	if l.partitioner == nil {
		l.partitioner = kgo.StickyKeyPartitioner(nil) // it hashes as the client's default does
	}
	return l
}

// admit returns the sends of a round that may go, and fails the others.
func (l *leaders) admit(round []*send) []*send {
	lacking := l.lacking.Load()
	if lacking == nil {
		return round
	}
	partitioner := l.partitioner.ForTopic(l.topic)
	return slices.DeleteFunc(slices.Clone(round), func(s *send) bool {
		if !partitioner.RequiresConsistency(s.record) {
			return false // the client chooses among those that have a leader
		}
		if p := int32(partitioner.Partition(s.record, lacking.of)); lacking.partitions[p] {
			s.err = fmt.Errorf("sending to %s: %w (%d)", l.topic, ErrNoLeader, p)
		}
		return s.err != nil
	})
}

// beginRound returns the context of a round's records. Call end when all have ended.
func (l *leaders) beginRound() (ctx context.Context, end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.began, l.giveUp = time.Now(), cancel
	return ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.giveUp = nil
		clear(l.waiting)
		cancel()
	}
}

// OnProduceRecordPartitioned implements kgo.HookProduceRecordPartitioned.
func (l *leaders) OnProduceRecordPartitioned(r *kgo.Record, _ int32) { l.count(r.Partition, 1) }

func (l *leaders) count(partition int32, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[partition] += n
}

// watch runs until ctx ends.
func (l *leaders) watch(ctx context.Context, cl *kgo.Client) {
	var since map[int32]time.Time // when each was first seen without a leader
	for client.Sleep(ctx, leaderCheck) {
		l.mu.Lock()
		slow := l.giveUp != nil && time.Since(l.began) > leaderCheck
		l.mu.Unlock()
		if !slow && len(since) == 0 {
			continue
		}
		since = l.look(ctx, cl, since)
		if l.abandonRound() {
			cl.ForceMetadataRefresh() // only then does the client look at the records' context
		}
	}
}

func (l *leaders) look(ctx context.Context, cl *kgo.Client, before map[int32]time.Time) (since map[int32]time.Time) {
	ctx, cancel := context.WithTimeout(ctx, leaderGrace)
	defer cancel()
	topics, _ := kadm.NewClient(cl).ListTopics(ctx, l.topic) // in an outage, sends wait as usual
	partitions := topics[l.topic].Partitions
	since, lacking := make(map[int32]time.Time), &leaderless{make(map[int32]bool), len(partitions)}
	for p, detail := range partitions {
		if detail.Leader >= 0 {
			continue
		}
		if since[p] = before[p]; since[p].IsZero() {
			since[p] = time.Now()
		}
		if time.Since(since[p]) >= leaderGrace {
			lacking.partitions[p] = true
		}
	}
	// With no leader anywhere, there is nothing to hold up.
	if len(lacking.partitions) == 0 || len(since) == len(partitions) {
		lacking = nil
	}
	l.lacking.Store(lacking)
	return since
}

func (l *leaders) abandonRound() bool {
	lacking := l.lacking.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	if lacking == nil || l.giveUp == nil || time.Since(l.began) < leaderCheck {
		return false
	}
	maps.DeleteFunc(l.waiting, func(_ int32, n int) bool { return n <= 0 })
	for p := range l.waiting {
		if !lacking.partitions[p] {
			return false
		}
	}
	if len(l.waiting) > 0 {
		l.giveUp()
	}
	return len(l.waiting) > 0
}
