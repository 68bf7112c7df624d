package events

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/store"
	"github.com/kgen/kgen/specs"
)

// A run is what came of a script.
type run struct {
	script
	// Each of these has an element for each step. states lacks the step that halted.
	states  state.Steps
	calls   [][]hook.Call
	stories [][]verify.Moment

	kills int
	halt  *halt
	// letterError is the reason that the first dead letter gives.
	letterError string
}

// A runner carries a script out.
type runner struct {
	*lab
	*run
	site

	fleet    *fleet.Fleet
	process  *fleet.Process
	producer *kgo.Client
	topics   []*topic
	journal  *journal
	ends     map[string]int64 // of the inputs
	pending  []hook.Cue
	progress []hook.Progress // of the living process
}

func (l *lab) run(ctx context.Context, s script) (_ *run, err error) {
	l.Progress("running the events with " + describeRun(s))
	r := &runner{lab: l, run: &run{script: s}, ends: make(map[string]int64), pending: slices.Clone(s.cues)}
	defer func() { err = errors.Join(err, r.close(context.WithoutCancel(ctx))) }()
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	for _, st := range s.steps {
		r.calls, r.stories = append(r.calls, nil), append(r.stories, nil)
		err := r.take(ctx, st)
		if h, halted := errors.AsType[*halt](err); halted {
			r.halt = h
			break
		}
		if err == nil {
			err = r.observe(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.run, nil
}

func describeRun(s script) string {
	switch {
	case s.skewsSerials:
		return s.name + " again"
	case s.name == noFault:
		return s.name
	}
	return "the fault: " + s.name
}

// open gives the run its servers, with the program's tables and nothing else in them.
func (r *runner) open(ctx context.Context) (err error) {
	if r.folder, err = os.MkdirTemp(r.scratch, "run-"); err != nil {
		return err
	}
	data := filepath.Join(r.folder, "broker")
	if err := os.CopyFS(data, os.DirFS(r.topicsDir())); err != nil {
		return err
	}
	if r.broker, err = cluster.EmbedIn(ctx, data); err != nil {
		return err
	}
	// A step's records go in one request, so that they are fetched together.
	if r.producer, err = r.broker.NewClient(kgo.ManualFlushing(), kgo.DisableIdempotentWrite(), kgo.ProducerBatchMaxBytes(32<<20)); err != nil {
		return err
	}
	if r.spec.UsesRedis() || verify.LookUp(r.spec, r.Env, "REDIS_URL") != "" {
		if r.redis, err = store.EmbedRedis(ctx); err != nil {
			return err
		}
	}
	if r.journal, err = openJournal(r.notes()); err != nil {
		return err
	}
	if err := errors.Join(r.openTopics(), r.migrate(ctx)); err != nil {
		return err
	}
	attempts := r.spec.Settings.Consumer.MaxAttempts
	hasOneToSpare := (attempts == 0 || attempts > 2) && !r.spec.RetriesDurably()
	r.fleet = fleet.New(r.program.Path, func(string) []string {
		return r.environment(r.site, hook.Plan{Commands: [][]string{{"run"}}, Faults: r.pending, TimeoutsCount: hasOneToSpare})
	})
	r.process, err = r.fleet.Start("")
	return err
}

func (r *runner) migrate(ctx context.Context) error {
	if r.database == nil {
		return nil
	}
	if err := r.database.Empty(ctx); err != nil {
		return fmt.Errorf("emptying the scratch database: %w", err)
	}
	if r.spec.HasSQL() {
		if err := r.setUp(ctx, r.site, hook.Plan{Commands: [][]string{{"migrate"}}}); err != nil {
			return err
		}
	}
	if r.SQL != "" {
		if err := r.database.RunScript(ctx, r.SQL); err != nil {
			return fmt.Errorf("--sql: %w", err)
		}
	}
	if r.skewsSerials {
		return r.database.AdvanceCounters(ctx, state.SerialSkew)
	}
	return nil
}

func (r *runner) close(ctx context.Context) (err error) {
	if r.fleet != nil {
		r.fleet.Kill()
	}
	for _, t := range r.topics {
		t.reader.Close()
	}
	if r.producer != nil {
		r.producer.Close()
	}
	if r.broker != nil {
		r.broker.Close()
	}
	if r.redis != nil {
		err = r.redis.Remove(ctx)
	}
	if r.journal != nil {
		err = errors.Join(err, r.journal.Close())
	}
	return errors.Join(err, os.RemoveAll(r.folder))
}

func (r *runner) take(ctx context.Context, st step) error {
	if len(st.events) == 0 {
		return r.stop(ctx)
	}
	if err := r.send(ctx, st); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.tell(time.Now(), "the offset is committed")
	if !st.restart {
		return nil
	}
	r.tell(time.Now(), "fault: kill -9 after the commit of line %d, and a new process starts with nothing in memory", r.Events[st.events[0]].Line)
	if err := r.replace(ctx); err != nil {
		return err
	}
	return r.settle(ctx)
}

func (r *runner) send(ctx context.Context, st step) error {
	records, outcomes := make([]*kgo.Record, len(st.events)), make(chan error, len(st.events))
	for i, index := range st.events {
		e := r.Events[index]
		// A record has the same timestamp in every run, and that is never in the future.
		at := r.began.Add(time.Duration(index-len(r.Events)) * time.Millisecond)
		records[i] = &kgo.Record{Topic: e.Topic, Key: e.Key, Value: e.Value, Headers: e.Headers, Timestamp: at}
		r.producer.Produce(ctx, records[i], func(_ *kgo.Record, err error) { outcomes <- err })
		if st.resend {
			r.tell(time.Now(), "fault: %s is sent again", r.describe(ctx, e))
		} else {
			r.tell(time.Now(), "%s is sent", r.describe(ctx, e))
		}
	}
	if err := r.producer.Flush(ctx); err != nil {
		return err
	}
	for i, record := range records {
		if err := <-outcomes; err != nil {
			return fmt.Errorf("%s: line %d cannot be sent to %s: %w", r.File, r.Events[st.events[i]].Line, record.Topic, err)
		}
		if record.Offset != r.ends[record.Topic] {
			return fmt.Errorf("the service writes to %s, which it reads, so runs would not get the same events: turn off what sends there while it is verified", record.Topic)
		}
		r.ends[record.Topic]++
	}
	return nil
}

func (r *runner) describe(ctx context.Context, e hook.Event) string {
	if e.Key == nil {
		return fmt.Sprintf("line %d (%s, no key)", e.Line, e.Topic)
	}
	return fmt.Sprintf("line %d (%s, %s)", e.Line, e.Topic, state.Item{}.WithText("key", r.registry.toJSON(ctx, e.Key)).Describe(nil))
}

// replace kills the process, and starts another.
func (r *runner) replace(ctx context.Context) (err error) {
	r.process.Kill()
	r.kills++
	if _, err := r.listen(); err != nil {
		return err
	}
	if r.progress = nil; r.spec.Semantics == specs.AtMostOnce { // only that has a group
		err = membroker.Evict(ctx, r.broker.Brokers, r.spec.Group)
	}
	if err == nil && r.spec.HasOutbox() {
		err = r.database.EndRelayLeases(ctx)
	}
	if err == nil {
		r.process, err = r.fleet.Start("")
	}
	return err
}

// stop lets the program finish whatever it does at a shutdown.
func (r *runner) stop(ctx context.Context) error {
	r.tell(time.Now(), "after the last event, the process gets SIGTERM")
	r.process.Stop()
	select {
	case <-r.process.Done():
		if status := r.process.ExitCode(); status != 0 {
			return &halt{history.UnexpectedDeath, fmt.Sprintf("it exited with status %d after SIGTERM, and its log ends with:\n%s", status, r.process.Log()), true}
		}
		return nil
	case <-time.After(r.patience()):
		return r.stuck("it has not exited after SIGTERM")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tell adds a line to the story of the current step.
func (r *runner) tell(at time.Time, format string, args ...any) {
	story := &r.stories[len(r.stories)-1]
	*story = append(*story, verify.Moment{Seconds: new(at.Sub(r.began).Seconds()), Text: fmt.Sprintf(format, args...)})
}
