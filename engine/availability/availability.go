// Package availability finds the partitions that cannot take writes, so that a
// writer can leave them out and go on with the others. Such a partition is down:
// it has no leader, or fewer in-sync replicas than min.insync.replicas.
package availability

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrDown marks the error of a record whose partition is down.
var ErrDown = errors.New("its partition takes no writes")

const (
	// refreshTimeout bounds the requests of one Refresh.
	refreshTimeout = 2 * time.Second
	// minISRMaxAge is how soon a change of min.insync.replicas is noticed.
	minISRMaxAge = 5 * time.Second
)

// Status is what the brokers last said about a topic. It is never modified.
type Status struct {
	// Partitions is how many the topic has, or 0 if that is not known.
	Partitions int
	// Down has an ErrDown for each partition that has been down for the grace period.
	Down map[int32]error
	// Affected counts those, and the ones that are still in their grace period.
	Affected int
	// Missing is set if the topic does not exist, and writing would not create it.
	Missing error
}

// Watcher holds the status of the topics that one client writes to.
type Watcher struct {
	partitioner kgo.Partitioner
	grace       time.Duration

	mu     sync.Mutex
	topics map[string]*Topic
}

// NewWatcher returns a watcher that reports a partition once it has been down for
// grace. A nil partitioner hashes keys as the Java client does.
func NewWatcher(partitioner kgo.Partitioner, grace time.Duration) *Watcher {
	if partitioner == nil {
		partitioner = kgo.StickyKeyPartitioner(nil)
	}
	return &Watcher{partitioner: partitioner, grace: grace, topics: make(map[string]*Topic)}
}

// Topic returns the same value for each call with one name.
func (w *Watcher) Topic(name string) *Topic {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.topics[name] == nil {
		t := &Topic{name: name, grace: w.grace, partitioner: w.partitioner.ForTopic(name)}
		t.status.Store(new(Status))
		w.topics[name] = t
	}
	return w.topics[name]
}

// Topic is one watched topic. One goroutine at a time may call Refresh, and any
// may call the other methods.
type Topic struct {
	name   string
	grace  time.Duration
	status atomic.Pointer[Status]

	mu          sync.Mutex
	partitioner kgo.TopicPartitioner

	refreshedAt time.Time
	downSince   map[int32]time.Time
	minISR      int
	minISRAt    time.Time
}

// Status returns the result of the last Refresh that the brokers answered.
func (t *Topic) Status() Status { return *t.status.Load() }

// Refresh asks the brokers for the topic's status, unless it last did so within maxAge.
func (t *Topic) Refresh(ctx context.Context, cl *kgo.Client, maxAge time.Duration) {
	if time.Since(t.refreshedAt) < maxAge {
		return
	}
	defer func() { t.refreshedAt = time.Now() }()
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	topics, err := kadm.NewClient(cl).ListTopics(ctx, t.name)
	if err != nil {
		return // the writes themselves report an outage
	}
	partitions := topics[t.name].Partitions
	affected := make(map[int32]error)
	for p, detail := range partitions {
		if err := t.diagnose(ctx, cl, detail); err != nil {
			affected[p] = err
		}
	}
	// After an outage of the whole topic, partitions return moments apart. The sends
	// that have waited it out must not fail for the ones that are not first.
	if before := t.Status(); before.Affected == before.Partitions && len(affected) < len(partitions) {
		clear(t.downSince)
	}
	status, downSince := Status{Partitions: len(partitions), Down: make(map[int32]error)}, make(map[int32]time.Time)
	for p, err := range affected {
		if downSince[p] = t.downSince[p]; downSince[p].IsZero() {
			downSince[p] = time.Now()
		}
		if time.Since(downSince[p]) >= t.grace {
			status.Down[p] = err
		}
	}
	t.downSince, status.Affected = downSince, len(downSince)
	if err := topics[t.name].Err; errors.Is(err, kerr.UnknownTopicOrPartition) && cl.OptValue(kgo.AllowAutoTopicCreation) != true {
		status.Missing = err
	}
	t.status.Store(&status)
}

// RefreshAll refreshes topics side by side, so that brokers that do not answer cost one wait.
func RefreshAll(ctx context.Context, cl *kgo.Client, topics []*Topic, maxAge time.Duration) {
	var asking sync.WaitGroup
	for _, t := range topics {
		if time.Since(t.refreshedAt) >= maxAge {
			asking.Go(func() { t.Refresh(ctx, cl, maxAge) })
		}
	}
	asking.Wait()
}

// diagnose returns an ErrDown if the partition would refuse cl's writes.
func (t *Topic) diagnose(ctx context.Context, cl *kgo.Client, p kadm.PartitionDetail) error {
	if p.Leader < 0 {
		return fmt.Errorf("%w: partition %d has no leader", ErrDown, p.Partition)
	}
	// A broker never asks for more replicas than the partition has.
	if len(p.ISR) >= len(p.Replicas) || cl.OptValue(kgo.RequiredAcks) != kgo.AllISRAcks() {
		return nil
	}
	if time.Since(t.minISRAt) >= minISRMaxAge {
		t.readMinISR(ctx, cl)
	}
	if len(p.ISR) < t.minISR {
		return fmt.Errorf("%w: partition %d has %d of its %d replicas in sync, and min.insync.replicas is %d",
			ErrDown, p.Partition, len(p.ISR), len(p.Replicas), t.minISR)
	}
	return nil
}

// readMinISR keeps the last value if the brokers do not give one. That is 0 for a
// client that may not describe the topic's configuration.
func (t *Topic) readMinISR(ctx context.Context, cl *kgo.Client) {
	resources, err := kadm.NewClient(cl).DescribeTopicConfigs(ctx, t.name)
	if err != nil && !errors.As(err, new(*kadm.AuthError)) {
		return
	}
	t.minISRAt = time.Now()
	for _, resource := range resources {
		for _, config := range resource.Configs {
			if n, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "min.insync.replicas" {
				t.minISR = n
			}
		}
	}
}
