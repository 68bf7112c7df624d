package consumer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// retryState is what a task keeps from its failed tries.
type retryState struct {
	attempt  *Attempt
	failures int
	lastErr  string
	// verdict is a batch's error that blamed the task and asked for a delay. It stands in
	// for the task's next try, which would come too soon.
	verdict error

	// The rest is for deciding whether to set the task aside, and is zero after an Outage.
	faulty instant   // when a try first failed with an error that may be the record's own
	asked  bool      // the last error was marked by RetryAfter
	due    time.Time // of the next try, if it is set aside
	key    string
}

// backOff schedules another try of t, which will get the same Attempt. While t waits
// it blocks its lane, but occupies no worker.
func (c *Consumer) backOff(t *task, a *Attempt, err error) {
	attempt, state := a.Number, &retryState{attempt: a, lastErr: fmt.Sprint(err)}
	a.Outputs = nil
	if !IsOutage(err) {
		a.Number++
	}
	if c.cfg.Retries.Queue != nil && !IsOutage(err) {
		_, state.asked = AskedDelay(err)
		state.faulty, state.key = now(), string(a.Key())
		state.due = time.Now().Add(c.delay(err, a.spent()-1, c.cfg.Retries.MaxBackoff))
	}

	c.mu.Lock()
	failures, _ := t.failures()
	if t.retryState != nil && t.retryState.faulty != 0 && state.faulty != 0 {
		state.faulty = t.retryState.faulty
	}
	record, isNew := t.current(), t.waited == nil
	state.failures, t.retryState = failures+1, state
	again := c.tracker.fail(t)
	aside := t.state == finished || t.state == resting
	if again || aside {
		c.counters.retries++
		c.retries++
	}
	c.changed(t.window)
	if aside {
		c.wakeWorker()
	}
	// In an outage every record fails alike: one line a second says enough.
	retries, speak := c.retries, (again || aside) && time.Since(c.retryLog) >= time.Second
	if speak {
		c.retries, c.retryLog = 0, time.Now()
	}
	c.mu.Unlock()

	if speak {
		message := "record will be retried"
		if aside && isNew {
			message = "record is set aside, and will be retried"
		}
		c.log.Warn(message, Describe(record), "attempt", attempt, "error", err, "failures_since_last_line", retries)
	}
	if again {
		c.retryAfter(c.delay(err, failures, c.cfg.MaxBackoff), t)
	}
}

// backOffTogether schedules another try of tasks that an outage has stopped. They share a
// timer, so that they are gathered into one batch again. The caller holds mu.
func (c *Consumer) backOffTogether(tasks []*task, err error) {
	cause, most := fmt.Sprint(err), 0
	for _, t := range tasks {
		failures, _ := t.failures()
		t.retryState, most = &retryState{attempt: t.attempt(new(Attempt)), failures: failures + 1, lastErr: cause}, max(most, failures)
	}
	c.counters.retries += int64(len(tasks))
	c.retryAfter(c.delay(err, most, c.cfg.MaxBackoff), tasks...)
}

// delay returns the wait that err asks for, or else one that doubles with each earlier
// failure.
func (c *Consumer) delay(err error, failures int, limit time.Duration) time.Duration {
	if asked, _ := AskedDelay(err); asked > 0 {
		return asked
	}
	return time.Duration(float64(doubled(c.cfg.Backoff, max(0, failures), limit)) * (1 - rand.Float64()/4))
}

// retryAfter ends the tasks' backoff after a delay.
func (c *Consumer) retryAfter(delay time.Duration, tasks ...*task) {
	retry := func(tasks ...*task) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, t := range tasks {
			c.tracker.retry(t)
		}
		c.wakeWorker()
	}
	if delay <= c.cfg.MaxBackoff {
		time.AfterFunc(delay, func() { retry(tasks...) })
		return
	}
	// A handler may ask for any delay, and a timer would keep a closed window in memory for as long.
	for _, t := range tasks {
		waiting, release := context.WithTimeout(t.window.ctx, delay)
		context.AfterFunc(waiting, func() {
			release()
			retry(t) // it has been withdrawn if its window is closed
		})
	}
}

// doubled returns d, doubled n times, up to a limit.
func doubled(d time.Duration, n int, limit time.Duration) time.Duration {
	return time.Duration(min(float64(d)*float64(uint64(1)<<min(n, 40)), float64(limit)))
}
