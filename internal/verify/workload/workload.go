package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/wire"
	"github.com/kgen/kgen/specs"
)

// Config describes a load.
type Config struct {
	Spec    specs.Spec
	Seed    uint64
	Rate    int           // events a second
	Delay   time.Duration // of each record
	Cluster *cluster.Cluster
	Topics  scratch.Topics
	Fleet   *fleet.Fleet
	Wire    *wire.Wire
}

// Load is a steady stream of events.
type Load struct {
	cfg      Config
	producer *kgo.Client
	aborter  *kgo.Client
	stop     chan struct{}
	streams  sync.WaitGroup
	events   atomic.Int64

	mu       sync.Mutex
	err      error           // of the first write that failed
	ends     map[int32]int64 // after what it has written, by probe.Place
	opening  map[int32]int64 // the same, after the first tick; nil until that is written
	aborted  int
	abortErr error
}

// Start starts a load. It ends with Finish, or with ctx.
func Start(ctx context.Context, cfg Config) (_ *Load, err error) {
	l := &Load{cfg: cfg, stop: make(chan struct{}), ends: make(map[int32]int64)}
	options := []kgo.Opt{
		kgo.WithContext(ctx), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.UnknownTopicRetries(-1), // the topic is new
	}
	if l.producer, err = cfg.Cluster.NewClient(options...); err != nil {
		return nil, err
	}
	if l.aborter, err = cfg.Cluster.NewClient(append(options, kgo.TransactionalID(cfg.Topics.Group+"-aborted"))...); err != nil {
		l.producer.Close()
		return nil, err
	}
	context.AfterFunc(ctx, func() {
		l.producer.Close()
		l.aborter.Close()
	})

	perTick := max(1, int(time.Duration(cfg.Rate)*tick/time.Second))
	written, sent := perTick, perTick
	if cfg.Spec.Consumes() && scratch.Sends(cfg.Spec) {
		sent = max(1, perTick/4)
		written = max(1, perTick-sent)
	}
	if cfg.Spec.Consumes() {
		l.startWriting(ctx, written)
	}
	if scratch.Sends(cfg.Spec) {
		l.startSending(ctx, sent)
	}
	return l, nil
}

func (l *Load) scripts(topics []scratch.Topic, prefix string) (scripts []*script) {
	for _, t := range topics {
		scripts = append(scripts, newScript(t, prefix, l.cfg.Seed))
	}
	return scripts
}

// startWriting shares about perTick events among the inputs.
func (l *Load) startWriting(ctx context.Context, perTick int) {
	inputs, doomed := l.scripts(l.cfg.Topics.Inputs(), "e"), l.scripts(l.cfg.Topics.Inputs(), "x")
	turn := 0
	l.every(ctx, tick, func(n int) {
		if l.holdBack(n) {
			return
		}
		turn++
		for _, s := range inputs {
			l.write(ctx, s.topic, s.input(turn, max(1, perTick/len(inputs))))
			if Reuses(s.spec) && turn%reuseEvery == 0 && l.Settled() {
				l.write(ctx, s.topic, []item{s.reuse()})
			}
			if Defers(s.spec) && turn%failEvery == 0 && l.Settled() {
				l.write(ctx, s.topic, s.failing(turn/failEvery))
			}
		}
		if turn == 1 {
			l.noteOpening(ctx)
		}
	})
	l.every(ctx, abortEvery*tick, func(int) { l.abort(ctx, doomed) })
}

// startSending has the service send about perTick events.
func (l *Load) startSending(ctx context.Context, perTick int) {
	topics := slices.DeleteFunc(slices.Clone(l.cfg.Topics.Loaded), func(t scratch.Topic) bool { return !t.Sent })
	scripts, batches := l.scripts(topics, "s"), 0
	l.every(ctx, tick, func(n int) {
		if !l.holdBack(n) {
			l.give(scripts, &batches, perTick)
		}
	})
}

func (l *Load) every(ctx context.Context, period time.Duration, step func(n int)) {
	l.streams.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for n := 1; ; n++ {
			select {
			case <-ticker.C:
				step(n)
			case <-l.stop:
				return
			case <-ctx.Done():
				return
			}
		}
	})
}

// holdBack reports whether to skip the nth tick. While the service is behind, as
// on a busy machine, the load thins to a trickle: a backlog would only grow, and
// each fault would wait for it.
func (l *Load) holdBack(n int) bool {
	const trickle, tolerated = 5, 3 * time.Second
	if n%trickle == 0 {
		return false
	}
	committed := l.cfg.Fleet.Committed()
	l.mu.Lock()
	defer l.mu.Unlock()
	var lag int64
	for partition, end := range l.ends {
		lag += end - committed[partition]
	}
	return float64(lag) > float64(l.cfg.Rate)*(tolerated+l.cfg.Delay+l.cfg.Spec.Settings.Consumer.CommitInterval).Seconds()
}

func (l *Load) write(ctx context.Context, t scratch.Topic, items []item) {
	for _, it := range items {
		l.events.Add(1)
		note := func(r *kgo.Record, err error) {
			l.mu.Lock()
			defer l.mu.Unlock()
			if err == nil {
				l.ends[probe.Place(t.Index, r.Partition)] = r.Offset + 1
			} else if l.err == nil {
				l.err = fmt.Errorf("verify could not write to its scratch topic: %w", err)
			}
		}
		if r, err := l.record(t, it); err != nil {
			note(nil, err)
		} else {
			l.producer.Produce(ctx, r, note)
		}
	}
}

func (l *Load) noteOpening(ctx context.Context) {
	if l.producer.Flush(ctx) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opening = maps.Clone(l.ends)
}

// Settled reports whether the group has committed the first tick's events.
func (l *Load) Settled() bool {
	committed := l.cfg.Fleet.Committed()
	l.mu.Lock()
	defer l.mu.Unlock()
	for partition, end := range l.opening {
		if committed[partition] < end {
			return false
		}
	}
	return l.opening != nil
}

// abort writes to every input in one transaction, and aborts it.
func (l *Load) abort(ctx context.Context, scripts []*script) {
	var (
		records []*kgo.Record
		err     error
	)
	for _, s := range scripts {
		for _, it := range s.doomed() {
			r, encodeErr := l.record(s.topic, it)
			records, err = append(records, r), errors.Join(err, encodeErr)
		}
	}
	if err == nil {
		err = l.aborter.BeginTransaction()
	}
	if err == nil {
		err = errors.Join(l.aborter.ProduceSync(ctx, records...).FirstErr(), l.aborter.EndTransaction(ctx, kgo.TryAbort))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.aborted++
	} else if l.abortErr == nil {
		l.abortErr = err
	}
}

// give shares about n events among the running processes. What a process sends
// together goes to all the topics.
func (l *Load) give(scripts []*script, batches *int, n int) {
	running := l.cfg.Fleet.Running()
	for _, p := range running {
		for given := 0; given < max(1, n/len(running)) && p.CanSend(l.cfg.Rate); {
			c := send(p.Name, scripts)
			*batches++
			p.Send(c, *batches)
			l.events.Add(int64(len(c.Events)))
			if given += len(c.Events); l.cfg.Spec.Batches() {
				break // a transaction takes Kafka most of a tick
			}
		}
	}
}

// Events counts the events so far.
func (l *Load) Events() int { return int(l.events.Load()) }

// Aborted counts the transactions that were written and aborted, and gives the
// first error of one that was not.
func (l *Load) Aborted() (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.aborted, l.abortErr
}

// Err returns an error once the load has failed to write an event.
func (l *Load) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Finish ends the stream, and waits until the topic has all that kgen wrote.
func (l *Load) Finish(ctx context.Context) error {
	close(l.stop)
	stopped := make(chan struct{})
	go func() {
		l.streams.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
	if err := errors.Join(l.producer.Flush(ctx), ctx.Err()); err != nil {
		return fmt.Errorf("the brokers did not take all of the workload: %w", err)
	}
	return l.Err()
}
