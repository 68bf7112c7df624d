package deadletter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/templates/engine/client"
	"github.com/kgen/kgen/templates/engine/consumer"
)

// Summary counts what a replay did.
type Summary struct {
	Handled int64 `json:"handled"`
	// FailedAgain are back at the end of the dead-letter topic.
	FailedAgain int64 `json:"failed_again"`
	// Foreign records have no dead-letter headers, and were passed over.
	Foreign int64 `json:"foreign"`
}

// Replay runs the dead letters that are there when it starts through step, as
// the records that they were. It is the service's own consumer, pointed at the
// dead-letter topic under a group of its own: so it keeps the same guarantee,
// resumes where it stopped, and never writes to the source topic.
//
// cfg and policy are the service's; join makes the membership, given the
// dead-letter topic's partitions.
func Replay(ctx context.Context, cfg consumer.Config, join func([]int32) consumer.Join, policy Policy, step consumer.Step) (Summary, error) {
	cl, err := cfg.Client.New()
	if err != nil {
		return Summary{}, err
	}
	defer cl.Close()
	admin, topic, group := kadm.NewClient(cl), Topic(cfg.Topic, cfg.Group), cfg.Group
	spans, err := measure(ctx, admin, topic, group)
	if err != nil || reached(spans, spans) {
		return Summary{}, err
	}

	cfg.Topic, cfg.Group, cfg.Start = topic, replayGroup(group), consumer.Earliest
	cfg.Join = join(slices.Sorted(maps.Keys(spans)))
	cfg.CommitInterval = min(cfg.CommitInterval, 200*time.Millisecond)
	cfg.Wait = func(r *kgo.Record) time.Duration {
		if r.Offset >= spans[r.Partition].end {
			return time.Hour // for the next replay, or a letter that fails again would loop
		}
		return 0
	}
	policy.Block, policy.Skip = false, nil
	step = policy.Wrap(step)

	var handled, failed, foreign atomic.Int64
	running, finish := context.WithCancel(ctx)
	defer finish()
	go func() {
		for client.Sleep(running, cfg.CommitInterval) {
			if now, err := measure(running, admin, topic, group); err == nil && reached(now, spans) {
				finish()
			}
		}
	}()
	err = consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		r, err := original(a.Record)
		if err != nil {
			policy.Log.Error("record passed over", "error", err)
			foreign.Add(1)
			return nil
		}
		inner := consumer.Attempt{Record: r, Number: a.Number, Failure: a.Failure}
		err = step(ctx, &inner)
		a.Failure, a.Outputs = inner.Failure, inner.Outputs
		switch {
		case err != nil:
		case a.Failure != nil:
			failed.Add(1)
		default:
			handled.Add(1)
		}
		return err
	}).Run(running)
	if ctx.Err() != nil {
		err = errors.New("the replay was interrupted: run it again to go on from where it stopped")
	}
	return Summary{Handled: handled.Load(), FailedAgain: failed.Load(), Foreign: foreign.Load()}, err
}

// reached reports whether replays have got to the ends of goal.
func reached(now, goal map[int32]span) bool {
	for p, s := range goal {
		if now[p].replayed < s.end {
			return false
		}
	}
	return true
}
