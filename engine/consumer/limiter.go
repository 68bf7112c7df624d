package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// limiterSlack is how much lost time a Limiter makes up for. Timers fire late, and without
// it a high rate could not be reached.
const limiterSlack = 10 * time.Millisecond

// A Limiter spaces out the tries of the consumers that share it. A record waits for it
// before a worker takes it, so the wait holds no transaction and uses up no timeout.
type Limiter struct {
	perSecond int

	mu   sync.Mutex
	free instant // when the tries so far are paid for
}

// NewLimiter returns a limit on tries of records per second. For 0 it returns nil, which
// is no limit.
func NewLimiter(perSecond int) *Limiter {
	if perSecond <= 0 {
		return nil
	}
	return &Limiter{perSecond: perSecond}
}

// spend counts tries that begin now, and returns when their consumer may begin more. As
// each waits for its own turn, a busy consumer cannot starve another.
func (l *Limiter) spend(tries int, at instant) instant {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = max(l.free, at-instant(limiterSlack)) + instant(time.Duration(tries)*time.Second/time.Duration(l.perSecond))
	return l.free
}

// Wait takes a turn for one try, for a caller that gives its consumer no Limiter. l may be nil.
func (l *Limiter) Wait(ctx context.Context) error {
	if l != nil {
		at := now()
		client.Sleep(ctx, time.Duration(l.spend(1, at)-at)-time.Second/time.Duration(l.perSecond))
	}
	return ctx.Err()
}

// Workers returns how many of n workers can Wait for a second at most. l may be nil.
func (l *Limiter) Workers(n int) int {
	if l == nil {
		return n
	}
	return min(n, l.perSecond)
}

// allowance returns how many of n tasks a worker may claim now. The caller holds mu.
func (c *Consumer) allowance(n int) int {
	switch l := c.cfg.Limiter; {
	case l == nil:
		return n
	case now() < c.nextTurn:
		return 0
	default:
		return min(n, max(1, l.perSecond/int(time.Second/limiterSlack)))
	}
}

// spend tells any Limiter of tries that begin now, and sees to it that a worker wakes for
// the next turn. The caller holds mu.
func (c *Consumer) spend(tries int) {
	if c.cfg.Limiter == nil || tries == 0 {
		return
	}
	at := now()
	if c.nextTurn = c.cfg.Limiter.spend(tries, at); c.nextTurn > at {
		c.wakeAfter(&c.turnDue, time.Duration(c.nextTurn-at))
	}
}
