package consumer

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"
)

const (
	// lingerAfter is how long a try lasts before its activity changes from trying to
	// lingering.
	lingerAfter = 10 * time.Millisecond
	// A try stays at trying while the process uses suspiciousGrowth bytes more than
	// when it began.
	suspiciousGrowth = 32 << 20
)

// An Isolation connects a Step to the search for a record that kills the process. A
// Step passes the code that could do so to Run.
type Isolation struct {
	session *Session
	window  *window
}

// Run runs step on a. If the record runs alone, the partition's commit says so for
// as long as it does. A record that has killed the process too often is not run, and
// fails with a Permanent error. A nil Isolation only runs step.
func (t *Isolation) Run(ctx context.Context, a *Attempt, step Step) error {
	if t == nil {
		return step(ctx, a)
	}
	return t.run(ctx, a, step)
}

func (t *Isolation) run(ctx context.Context, a *Attempt, step Step) (err error) {
	s, w, q := t.session, t.window, &t.window.crashSearch
	record := recordID{a.Record.Partition, a.Record.Offset}
	s.mu.Lock()
	culprit, committed, task := q.isCulprit(record), w.committed.Offset, w.runsAlone
	alone := !culprit && task != nil && task.record != nil && task.record.Offset == a.Read.Offset
	if alone {
		q.beginTry(record, a.Read.Offset, time.Now())
	}
	s.mu.Unlock()
	if culprit {
		return Permanent(fmt.Errorf("the record kills the process, which died again and again while it ran alone, so it is no longer run: "+
			"look for os.Exit, a crash in cgo or a lack of memory. Once that is fixed, replay its dead letter or, "+
			"if it blocks its partition, try it again with `%s --to %d:%d`", s.cfg.RewindCommand, w.Partition, committed))
	}
	if !alone {
		return step(ctx, a)
	}

	// update changes the crash search, unless the try no longer runs alone, and
	// commits.
	update := func(change func()) {
		s.mu.Lock()
		stillAlone := w.runsAlone == task
		if stillAlone {
			change()
		}
		s.mu.Unlock()
		if stillAlone {
			_ = s.saveCrashSearches() // it is logged, and no other record runs until it succeeds
		}
	}
	defer update(func() { q.endTry(err == nil) })
	if err := errors.Join(s.saveCrashSearches(), ctx.Err()); err != nil {
		return Outage(fmt.Errorf("committing that the record runs alone: %w", err))
	}
	defer watchTry(func(a activity, until time.Duration) { update(func() { q.continueTry(a, until) }) })()
	return step(ctx, a)
}

// watchTry calls say after lingerAfter and then each time that the try's age doubles,
// until stop returns. It passes the activity, and the age at which it will call next.
func watchTry(say func(a activity, until time.Duration)) (stop func()) {
	began, before := time.Now(), memoryInUse()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for next := lingerAfter; ; {
			select {
			case <-stopping:
				return
			case <-time.After(next - time.Since(began)):
			}
			if next = 2 * time.Since(began); memoryInUse()-before >= suspiciousGrowth {
				say(trying, next)
			} else {
				say(lingering, next)
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// memoryInUse is what the Go runtime holds, in bytes.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
