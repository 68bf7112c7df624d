package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// Lines sends a stream of lines as events.
type Lines struct {
	// Parse turns a line into an event.
	Parse func([]byte) (event.Event, error)
	// IDField, if set, is the top-level JSON field that holds each event's id.
	IDField string
	// Seal, if set, encodes each event once it has its id. A line that does not fit its
	// schema then ends the input, as one that cannot be parsed does.
	Seal func(event.Event) (event.Event, error)
	// MaxBytes is the longest line allowed.
	MaxBytes int
	// Out gets each outcome as a JSON line.
	Out io.Writer
	// Progress, if set, is a terminal on which to keep a count.
	Progress io.Writer
}

// terminal returns standard error if it is a terminal that the outcomes on
// standard output are not scrolling through, and otherwise nil.
func terminal() io.Writer {
	errs, err1 := os.Stderr.Stat()
	outs, err2 := os.Stdout.Stat()
	if err1 != nil || err2 != nil || errs.Mode()&os.ModeCharDevice == 0 || os.SameFile(errs, outs) {
		return nil
	}
	return os.Stderr
}

// outcome is a line of output.
type outcome struct {
	Line      int              `json:"line"`
	ID        string           `json:"id"`
	Outcome   producer.Outcome `json:"outcome"`
	Partition *int32           `json:"partition,omitempty"`
	Offset    *int64           `json:"offset,omitempty"`
	Error     string           `json:"error,omitempty"`
	Retryable *bool            `json:"retryable,omitempty"`
}

// Send sends in until it ends or ctx does, and waits for the outcomes. It stops at a
// line that it cannot parse, as the lines after it may depend on it. The error is nil
// only if every event was acknowledged or spooled.
func (l Lines) Send(ctx context.Context, p *producer.Producer, in io.Reader) error {
	var pending sync.WaitGroup
	report := l.newReport()
	err := l.each(ctx, in, func(next line) error {
		pending.Add(1)
		p.SendAsync(ctx, next.event, func(r producer.Result, err error) {
			defer pending.Done()
			report.add(next.number, r, err)
		})
		return nil
	})
	pending.Wait()
	if err != nil {
		err = fmt.Errorf("%w; nothing from there on was sent", err)
	}
	return errors.Join(err, report.end())
}

// A report prints outcomes and counts them.
type report struct {
	progress io.Writer

	mu       sync.Mutex
	encoder  *json.Encoder
	counts   map[producer.Outcome]int
	total    int
	shown    time.Time
	writeErr error
}

func (l Lines) newReport() *report {
	return &report{progress: l.Progress, encoder: json.NewEncoder(l.Out), counts: make(map[producer.Outcome]int)}
}

func (r *report) add(number int, result producer.Result, err error) {
	o := outcome{Line: number, ID: result.ID, Outcome: result.Outcome}
	if err != nil {
		o.Error, o.Retryable = err.Error(), &result.Retryable
	} else if result.Offset >= 0 {
		o.Partition, o.Offset = &result.Partition, &result.Offset
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[result.Outcome]++
	r.total++
	if r.writeErr == nil {
		r.writeErr = r.encoder.Encode(o)
	}
	if r.progress != nil && time.Since(r.shown) > 100*time.Millisecond {
		r.show("")
	}
}

func (r *report) show(end string) {
	r.shown = time.Now()
	text := fmt.Sprint(r.total, " events")
	for _, o := range []producer.Outcome{producer.Acknowledged, producer.Spooled, producer.Failed, producer.Unknown} {
		if r.counts[o] > 0 {
			text += fmt.Sprintf(", %d %s", r.counts[o], o)
		}
	}
	_, _ = io.WriteString(r.progress, "\r"+text+end) // the line only ever grows
}

func (r *report) end() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress != nil {
		r.show("\n")
	}
	if unsafe := r.counts[producer.Failed] + r.counts[producer.Unknown]; unsafe > 0 {
		return errors.Join(fmt.Errorf("%d of %d events failed or are unknown", unsafe, r.total), r.writeErr)
	}
	return r.writeErr
}
