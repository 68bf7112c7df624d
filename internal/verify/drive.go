package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/workload"
)

// begin starts the instances and the load. A service that cannot even start
// gets no verdict.
func (r *run) begin(ctx context.Context) (err error) {
	r.began = time.Now()
	for _, instance := range fault.Instances(r.spec) {
		if _, err = r.stage.Start(ctx, instance); err != nil {
			return r.explainStart(err)
		}
	}
	r.load, err = workload.Start(ctx, workload.Config{
		Spec: r.spec, Seed: r.Seed, Rate: r.Rate, Delay: r.stage.Delay, Cluster: r.cluster, Topics: r.topics, Fleet: r.fleet, Wire: r.wire,
	})
	if err != nil {
		return err
	}
	r.stage.Failed, r.stage.Settled = r.load.Err, r.load.Settled
	return r.explainStart(r.stage.Recover(ctx, "the start"))
}

func (r *run) explainStart(err error) error {
	if !errors.Is(err, fault.ErrDied) && !errors.As(err, new(fault.Stall)) {
		return err
	}
	all := r.fleet.All()
	p := all[max(0, slices.IndexFunc(all, (*fleet.Process).Died))]
	return fmt.Errorf("the service did not get to work, before any fault: %w. The log of %s ends:\n%s", err, p.Name, p.Log())
}

func (r *run) injectFaults(ctx context.Context) error {
	for round := 1; round <= r.Rounds || r.load.Events() < r.Events; round++ {
		faults := fault.Round(r.spec, r.rand)
		if round == 1 {
			faults = slices.Concat(r.First, faults)
		}
		for i, f := range faults {
			step := fmt.Sprintf("%2d/%d %s", i+1, len(faults), f.Name)
			if r.Rounds > 1 || round > 1 {
				step = fmt.Sprintf("round %d, %s", round, step)
			}
			r.Progress(step)
			if err := r.inject(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) inject(ctx context.Context, f fault.Fault) error {
	from := time.Now()
	victim, err := f.Inject(ctx, r.stage)
	if missed, ok := errors.AsType[fault.Missed](err); ok {
		r.missed[f.Name] = missed.Why
		return r.stage.Recover(ctx, f.Name)
	}
	if err == nil {
		err = r.stage.Recover(ctx, f.Name)
	}
	r.history.Faults = append(r.history.Faults, history.Fault{Name: f.Name, Process: victim, Span: history.Span{From: from, To: time.Now()}})
	return err
}

// end stops the load, lets the service finish its work, and stops it.
func (r *run) end(ctx context.Context) error {
	r.Progress("letting the service finish")
	flushing, cancel := context.WithTimeout(ctx, r.stage.Patience)
	defer cancel()
	if err := r.load.Finish(flushing); err != nil {
		return err
	}
	if len(r.history.Stalls) == 0 {
		if err := r.bear(r.drain(ctx)); err != nil {
			return err
		}
	}
	if len(r.history.Stalls) > 0 {
		r.fleet.Kill() // so that nothing moves between the group's offsets and the rest
	}
	if r.spec.Consumes() {
		if err := r.noteOffsets(ctx); err != nil {
			return err
		}
	}
	for _, p := range r.fleet.Running() {
		if err := r.stage.Stop(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) noteOffsets(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, r.stage.Patience)
	defer cancel()
	for {
		if r.history.Reached, err = r.cluster.Committed(ctx, r.name, r.inputs()...); err == nil || !client.Sleep(ctx, time.Second) {
			return err
		}
	}
}

// drain waits for each place in which an event can wait to be empty, in the
// order in which events pass through them.
func (r *run) drain(ctx context.Context) error {
	if err := r.stage.Heal(ctx); err != nil {
		return err
	}
	const spool = "the spool to empty"
	for _, q := range []struct {
		exists bool
		what   string
		left   func(context.Context) (int64, error)
	}{
		{scratch.Sends(r.spec), "every send to have an outcome", r.unreported},
		{r.spec.HasSpool(), spool, r.spooled},
		{r.spec.HasOutbox(), "the outbox to empty", r.sql.Unsent},
		{r.spec.Consumes(), "the group to commit the whole topic", r.lag},
		{r.spec.RetriesDurably(), "the retry topic to empty", r.waiting},
		{r.spec.HasOutbox(), "the outbox to empty", r.sql.Unsent},
	} {
		if !q.exists {
			continue
		}
		// What a spool never sends is lost, which the history will show.
		if err := r.awaitEmpty(ctx, q.what, q.left); err != nil && !errors.Is(err, fault.Stall{Awaited: spool}) {
			return err
		}
	}
	return nil
}

// awaitEmpty waits for as long as what is left keeps shrinking. If it cannot be
// counted, that is not the service's fault.
func (r *run) awaitEmpty(ctx context.Context, what string, count func(context.Context) (int64, error)) error {
	for least := int64(-1); least != 0; {
		var countErr error
		err := r.stage.Await(ctx, what, func() bool {
			ctx, cancel := context.WithTimeout(ctx, r.stage.Patience)
			defer cancel()
			var left int64
			if left, countErr = count(ctx); countErr != nil || least >= 0 && left >= least {
				client.Sleep(ctx, 100*time.Millisecond)
				return false
			}
			least = left
			return true
		})
		if err != nil && countErr != nil && ctx.Err() == nil {
			return countErr
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) unreported(context.Context) (left int64, _ error) {
	for _, p := range r.fleet.Running() {
		left += int64(p.Status().Unsent)
	}
	return left, nil
}

func (r *run) spooled(ctx context.Context) (int64, error) {
	if err := r.readInput(ctx); err != nil {
		return 0, err
	}
	waiting := make(map[string]bool)
	for _, p := range r.fleet.All() {
		for _, id := range p.Spooled() {
			waiting[id] = true
		}
	}
	for _, record := range r.history.Input {
		delete(waiting, record.ID)
	}
	return int64(len(waiting)), nil
}

// waiting takes the service's word. A record that it leaves out is then found to be lost.
func (r *run) waiting(ctx context.Context) (int64, error) {
	return r.cluster.Waiting(ctx, r.name, r.inputs()...)
}

func (r *run) lag(ctx context.Context) (left int64, err error) {
	ends, err := r.cluster.Ends(ctx, r.inputs()...)
	if err != nil {
		return 0, err
	}
	committed, err := r.cluster.Committed(ctx, r.name, r.inputs()...)
	for partition, end := range ends {
		left += max(0, end-committed[partition])
	}
	r.history.Ends = ends
	return left, err
}
