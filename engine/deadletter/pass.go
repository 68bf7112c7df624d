package deadletter

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// A pass goes once over the letters that exist when it starts, with the service's own consumer
// as a member of the replay group. So it keeps the service's guarantee, resumes where it
// stopped, and waits while another pass has the letters.
type pass struct {
	Backlog
	Selection
	join consumer.Join
	// outcome is the state that a letter gets, and hold, if set, leaves its receipt for the Kafka
	// transaction that commits it.
	outcome state
	hold    func(*consumer.Attempt, *kgo.Record)
}

// needsReceipts is false if the group's offset will say all that there is to say.
func (p pass) needsReceipts() bool { return p.Selection != Selection{} || p.outcome != replayed }

// run passes each pending letter that is selected to step. It returns the outcomes that the
// consumer has counted.
func (p pass) run(ctx context.Context, step consumer.Step) (map[consumer.Outcome]int64, error) {
	cl, err := p.Consumer.Client.New()
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	spans, refusal, err := p.measure(ctx, admin)
	goal := newGoal(spans)
	if err = errors.Join(p.check(), err, refusal); err != nil || goal.isReached() {
		return nil, err
	}
	writer, err := NewWriter(p.Consumer.Client)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if p.needsReceipts() {
		if err := p.prepareReceipts(ctx, admin, writer); err != nil {
			return nil, err
		}
	}

	clerk, cfg := &clerk{Backlog: p.Backlog, admin: admin, writer: writer}, p.Replaying()
	cfg.Join, cfg.Wait, cfg.Positions.Keeper = p.join, goal.wait, clerk
	cfg.CommitInterval = min(cfg.CommitInterval, 200*time.Millisecond)
	cfg.Workers, cfg.Limiter = cfg.Limiter.Workers(cfg.Workers), nil // only the letters that run count against it
	counts := make(map[consumer.Outcome]int64)
	for err == nil && ctx.Err() == nil && !goal.isReached() {
		c := consumer.New(cfg, p.around(clerk, step))
		running, finish := context.WithCancel(ctx)
		stop := client.Beside(running, func(ctx context.Context) {
			goal.watch(ctx, c, cfg)
			finish()
		})
		err = c.Run(running)
		stop()
		finish()
		for outcome, n := range c.Status(nil).Records {
			counts[outcome] += n
		}
	}
	if err == nil && !goal.isReached() {
		err = errors.New("it was interrupted: run it again to go on from where it stopped")
	}
	return counts, err
}

// around returns step with the choice of letters before it, and their receipts after it.
func (p pass) around(clerk *clerk, step consumer.Step) consumer.Step {
	return func(ctx context.Context, a *consumer.Attempt) error {
		if clerk.stateOf(a.Record) != pending || p.isAnothers(a.Record) {
			a.Outcome = consumer.Ignored
			return nil
		}
		if _, picked := p.pick(ctx, p.Selection, a.Record, false); !picked {
			a.Outcome = consumer.Deferred
			return nil
		}
		if err := p.Consumer.Limiter.Wait(ctx); err != nil {
			return err
		}
		if err := step(ctx, a); err != nil || !p.needsReceipts() {
			return err
		}
		// A handler whose context ended may have stopped early and still returned nil.
		if err := ctx.Err(); err != nil {
			return err
		}
		receipt := clerk.receiptFor(a.Record, p.outcome)
		if p.hold == nil {
			return clerk.write(ctx, receipt)
		}
		p.hold(a, receipt)
		return nil
	}
}

// A goal is where a pass stops: at the end that each partition had when it began.
type goal struct {
	mu    sync.Mutex
	stops map[int32]int64 // of the partitions that it has not finished
	read  map[int32]int64 // how far it has read those
}

func newGoal(spans map[int32]span) *goal {
	g := &goal{stops: make(map[int32]int64), read: make(map[int32]int64)}
	for p, s := range spans {
		if s.replayed < s.end {
			g.stops[p], g.read[p] = s.end, s.replayed
		}
	}
	return g
}

func (g *goal) isReached() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.stops) == 0
}

// wait is a consumer.Config.Wait that leaves later letters for the next pass.
// Without it, a letter that fails again would loop.
func (g *goal) wait(r *kgo.Record) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	stop, open := g.stops[r.Partition]
	if r.Offset < stop {
		g.read[r.Partition] = max(g.read[r.Partition], r.Offset+1)
		return 0
	}
	if open {
		g.stops[r.Partition] = g.read[r.Partition] // only aborted records lie between there and the end
	}
	return time.Hour
}

// note ticks off the partitions that are committed up to their stops, and reports whether any
// other is left among them.
func (g *goal) note(owned []consumer.PartitionStatus) (busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range owned {
		if stop, open := g.stops[p.Partition]; open && p.Committed < stop {
			busy = true
		} else {
			delete(g.stops, p.Partition)
		}
	}
	return busy
}

// watch returns once the goal is reached. It also does if c has finished its own partitions and
// waits for another's: that one may be waiting for these, so c must leave the group for a moment.
func (g *goal) watch(ctx context.Context, c *consumer.Consumer, cfg consumer.Config) {
	patience, busyAt, told := 2*time.Second+rand.N(3*time.Second), time.Now(), false
	for client.Sleep(ctx, cfg.CommitInterval) {
		owned := c.Status(nil).Partitions
		if g.note(owned) {
			busyAt = time.Now()
		}
		switch idle := time.Since(busyAt); {
		case g.isReached(), len(owned) > 0 && idle > patience:
			return
		case idle > 10*time.Second && !told:
			told = true
			cfg.Client.Log.Warn("waiting for the dead letters: another replay or discard has them, or has crashed and its session has not ended", "group", cfg.Group)
		}
	}
}
