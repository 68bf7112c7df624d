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
	// FailedAgain counts the letters that failed again, and are back at the end of the
	// dead-letter topic.
	FailedAgain int64 `json:"failed_again"`
	// Foreign counts the records that were skipped because they have no dead-letter
	// headers.
	Foreign int64 `json:"foreign"`
}

// Replay turns the dead letters that exist when it starts back into their original
// records, and runs those through the handler. It uses the service's own consumer, on
// the dead-letter topic and under a separate group. So it keeps the same guarantee,
// resumes where it stopped, and never writes to the source topic.
//
// cfg and policy are the service's. join returns the Join for the dead-letter topic's
// partitions, and under builds the service's Step under a given policy.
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
		inner.Isolation, inner.Payload = a.Isolation, a.Payload // a try that goes on with Behind needs the key
		inner.Refused = true                                    // keep it out of Verdicts: that letters are refused again is no outage
		err = step(ctx, inner)
		a.Failure, a.Behind, a.Outputs, a.Payload = inner.Failure, inner.Behind, inner.Outputs, inner.Payload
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
	late := replay.Status(nil).Records[Stored] // counted as handled, then dead-lettered for a refused output
	handled.Add(-late)
	failed.Add(late)
	if ctx.Err() != nil {
		err = errors.New("the replay was interrupted: run it again to go on from where it stopped")
	}
	return Summary{Handled: handled.Load(), FailedAgain: failed.Load(), Foreign: foreign.Load()}, err
}

// A goal is where a replay stops: at the end that each partition had when it began. In
// its spans, replayed is how far the replay has read.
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
