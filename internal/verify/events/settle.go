package events

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/history"
)

// A halt is the service's failure to finish a step.
type halt struct {
	kind    history.Kind
	detail  string
	started bool // it had got as far as reading its inputs
}

func (h *halt) Error() string { return h.detail }

// hopelessAfter is how often a record may fail before it counts as stuck, beyond consumer.max_attempts.
const hopelessAfter = 40

// patience is the longest that a step may take.
func (r *runner) patience() time.Duration {
	return 30*time.Second + r.spec.Settings.Consumer.HandlerTimeout
}

// settle waits until the service has finished all that it was sent. If a handler awaits its
// kill meanwhile, it replaces the process.
func (r *runner) settle(ctx context.Context) error {
	for giveUp := time.Now().Add(r.patience()); ; {
		awaitsKill, err := r.listen()
		if err == nil && awaitsKill {
			err = r.replace(ctx)
		}
		if err != nil {
			return err
		}
		if done, err := r.finished(ctx); done || err != nil {
			return err
		}
		switch failures, lastError := r.failures(); {
		case r.process.Died():
			return &halt{history.UnexpectedDeath, "the process exited, and its log ends with:\n" + r.process.Log(), r.progress != nil}
		case failures > hopelessAfter+r.spec.Settings.Consumer.MaxAttempts || failures > 0 && time.Now().After(giveUp):
			return r.stuck(fmt.Sprintf("it keeps failing with %q", firstLine(lastError)))
		case time.Now().After(giveUp):
			return r.stuck(fmt.Sprintf("it has not finished after %v, and its log ends with:\n%s", r.patience(), r.process.Log()))
		}
		if !client.Sleep(ctx, 3*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (r *runner) stuck(detail string) error { return &halt{history.Stuck, detail, r.progress != nil} }

func (r *runner) finished(ctx context.Context) (bool, error) {
	if len(r.progress) < len(r.spec.Inputs) || slices.ContainsFunc(r.progress, func(p hook.Progress) bool { return p.Busy || p.Committed < r.ends[p.Topic] }) {
		return false, nil
	}
	if !r.spec.HasOutbox() {
		return true, nil
	}
	unsent, err := r.database.Unsent(ctx)
	return unsent == 0, err
}

// failures counts those of the record that holds the step up. One that waits in the retry
// topic shows only in the handler's calls.
func (r *runner) failures() (n int, lastError string) {
	for _, p := range r.progress {
		if p.Failures > 0 {
			return p.Failures, p.Error
		}
	}
	for _, c := range slices.Backward(r.calls[len(r.calls)-1]) {
		if c.Error == "" {
			break
		}
		if n++; n == 1 {
			lastError = c.Error
		}
	}
	return n, lastError
}

// listen takes in the notes that are new, and reports whether a handler awaits its kill.
func (r *runner) listen() (awaitsKill bool, _ error) {
	notes, err := r.journal.read()
	for _, n := range notes {
		if n.Call == nil {
			r.progress = n.Progress
			continue
		}
		calls := &r.calls[len(r.calls)-1]
		if last := len(*calls) - 1; n.Call.Error == "" || last < 0 || (*calls)[last].Error != n.Call.Error {
			r.tellCall(n.Time, *n.Call)
		}
		*calls = append(*calls, *n.Call)
		if n.Call.Fault != "" {
			r.pending = slices.DeleteFunc(r.pending, func(c hook.Cue) bool { return slices.Contains(n.Call.Places, c.Place) })
		}
		awaitsKill = awaitsKill || n.Call.Fault == hook.Kill
	}
	return awaitsKill, err
}

func (r *runner) tellCall(at time.Time, c hook.Call) {
	what := "it"
	switch event := slices.Index(r.places, c.Places[0]); {
	case len(c.Places) > 1:
		what = fmt.Sprintf("a batch of %d", len(c.Places))
	case event >= 0:
		what = fmt.Sprint("line ", r.Events[event].Line)
	}
	if c.Fault == hook.Timeout {
		r.tell(at, "fault: the handler's context has passed its deadline")
	}
	if c.Error == "" {
		r.tell(at, "the handler succeeds for %s", what)
	} else {
		r.tell(at, "the handler fails for %s: %s", what, firstLine(c.Error))
	}
	for _, where := range c.Outlived {
		r.tell(at, "the goroutine that it started at %s has not finished", where)
	}
	switch c.Fault {
	case hook.Rollback:
		r.tell(at, "fault: the attempt fails after the handler, so any transaction rolls back")
	case hook.Kill:
		r.tell(at, "fault: kill -9 before the handler's result is committed, and a new process starts")
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.300s", line)
}

// A journal reads the notes that the processes of a run add to a file.
type journal struct {
	*os.File
	unread bytes.Buffer
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &journal{File: file}, nil
}

func (j *journal) read() (notes []hook.Note, _ error) {
	if _, err := io.Copy(&j.unread, j.File); err != nil {
		return nil, err
	}
	whole := j.unread.Next(bytes.LastIndexByte(j.unread.Bytes(), '\n') + 1)
	for line := range bytes.Lines(whole) {
		var n hook.Note
		if err := json.Unmarshal(line, &n); err != nil {
			return nil, fmt.Errorf("reading the program's notes: %w", err)
		}
		notes = append(notes, n)
	}
	return notes, nil
}
