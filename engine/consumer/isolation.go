package consumer

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"
)

const (
	// lingerAfter is how long a try lasts before it is lingering.
	lingerAfter = 10 * time.Millisecond
	// A try is not lingering while the process has grown by suspiciousGrowth bytes in it.
	suspiciousGrowth = 32 << 20
)

// A Isolation finds the record of a partition that kills the process.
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

	// update changes the inquest and commits, unless the try has stopped being alone.
	update := func(change func()) {
		s.mu.Lock()
		if w.runsAlone == task {
			change()
		}
		s.mu.Unlock()
		_ = s.saveCrashSearches() // it is logged, and no other record runs until it succeeds
	}
	defer update(func() { q.endTry(err == nil) })
	if err := errors.Join(s.saveCrashSearches(), ctx.Err()); err != nil {
		return Outage(fmt.Errorf("committing that the record runs alone: %w", err))
	}
	defer watchTry(func(a activity, until time.Duration) { update(func() { q.continueTry(a, until) }) })()
	return step(ctx, a)
}

// watchTry says how a try stands each time that its age doubles, until stop returns.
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
