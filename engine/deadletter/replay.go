package deadletter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// Summary counts what a replay did.
type Summary struct {
	Handled int64 `json:"handled"`
	// FailedAgain are back at the end of the dead-letter topic.
	FailedAgain int64 `json:"failed_again"`
	// Foreign records have no dead-letter headers, and were passed over.
	Foreign int64 `json:"foreign"`
}

// Replay runs the dead letters that are there when it starts through the
// handler, as the records that they were. It is the service's own consumer,
// pointed at the dead-letter topic under a group of its own: so it keeps the same
// guarantee, resumes where it stopped, and never writes to the source topic.
//
// cfg and policy are the service's; join makes the membership, given the
// dead-letter topic's partitions, and under makes the service's Step.
func Replay(ctx context.Context, cfg consumer.Config, join func([]int32) consumer.Join, policy Policy, under func(Policy) consumer.Step) (Summary, error) {
	cl, err := cfg.Client.New()
	if err != nil {
		return Summary{}, err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	cfg = Replaying(cfg)
	spans, refusal, err := measure(ctx, admin, cfg)
	goal := &goal{spans: maps.Clone(spans), stops: make(map[int32]int64)}
	if err = errors.Join(err, refusal); err != nil || goal.reachedBy(spans) {
		return Summary{}, err
	}

	cfg.Join = join(slices.Sorted(maps.Keys(spans)))
	cfg.CommitInterval = min(cfg.CommitInterval, 200*time.Millisecond)
	cfg.Wait = goal.wait
	policy.Block, policy.Skip = false, nil
	step := under(policy)

	var handled, failed, foreign atomic.Int64
	running, finish := context.WithCancel(ctx)
	defer finish()
	go func() {
		for client.Sleep(running, cfg.CommitInterval) {
			if now, refusal, err := measure(running, admin, cfg); err == nil && refusal == nil && goal.reachedBy(now) {
				finish()
			}
		}
	}()
	replay := consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		inner, err := open(ctx, cfg.Client, a.Record)
		switch {
		case errors.Is(err, errForeign):
			policy.Log.Error("record passed over", "error", err)
			foreign.Add(1)
			return nil
		case errors.Is(err, errGone):
			a.Failure = err
		case err != nil:
			return consumer.Outage(err)
		}
		inner.Read, inner.Lane, inner.Number, inner.Failure, inner.Behind = a.Read, a.Lane, a.Number, a.Failure, a.Behind
		inner.Isolation = a.Isolation
		inner.Refused = true // that all of these are refused says nothing about the store
		err = step(ctx, inner)
		a.Failure, a.Behind, a.Outputs = inner.Failure, inner.Behind, inner.Outputs
		switch {
		case err != nil:
		case a.Failure != nil:
			failed.Add(1)
		default:
			handled.Add(1)
		}
		return err
	})
	err = replay.Run(running)
	late := replay.Status(nil).Records[Stored] // their outputs were refused
	handled.Add(-late)
	failed.Add(late)
	if ctx.Err() != nil {
		err = errors.New("the replay was interrupted: run it again to go on from where it stopped")
	}
	return Summary{Handled: handled.Load(), FailedAgain: failed.Load(), Foreign: foreign.Load()}, err
}

// goal is where a replay stops. Of each span, replayed is how far it has read.
type goal struct {
	mu    sync.Mutex
	spans map[int32]span
	stops map[int32]int64
}

// wait is a consumer.Config.Wait that leaves later letters for the next replay.
// Without it, a letter that fails again would loop.
func (g *goal) wait(r *kgo.Record) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.spans[r.Partition]
	if r.Offset < s.end {
		s.replayed = r.Offset + 1
		g.spans[r.Partition] = s
		return 0
	}
	g.stops[r.Partition] = s.replayed // only aborted records lie between there and the end
	return time.Hour
}

func (g *goal) reachedBy(now map[int32]span) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for p, s := range g.spans {
		stop, early := g.stops[p]
		if !early {
			stop = s.end
		}
		if now[p].replayed < stop {
			return false
		}
	}
	return true
}
