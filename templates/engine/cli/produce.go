package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kgen/kgen/templates/engine/event"
	"github.com/kgen/kgen/templates/engine/producer"
)

// Lines sends a stream of lines as events.
type Lines struct {
	Producer *producer.Producer
	// Parse turns a line into an event.
	Parse func([]byte) (event.Event, error)
	// IDField, if set, is the top-level JSON field that holds each event's id.
	IDField string
	// MaxBytes is the longest line allowed.
	MaxBytes int
}

// outcome is a line of output.
type outcome struct {
	Line      int              `json:"line"`
	ID        string           `json:"id"`
	Outcome   producer.Outcome `json:"outcome"`
	Partition *int32           `json:"partition,omitempty"`
	Offset    *int64           `json:"offset,omitempty"`
	Error     string           `json:"error,omitempty"`
}

// Send reads in until it ends or ctx does, and writes each outcome to out as a
// JSON line. It stops at a line that it cannot parse, as the lines after it may
// depend on it. The error is nil only if every event was acknowledged.
//
// It always waits for the outcomes of the events that it has queued.
func (l Lines) Send(ctx context.Context, in io.Reader, out io.Writer) error {
	var (
		pending       sync.WaitGroup
		mu            sync.Mutex
		encoder       = json.NewEncoder(out)
		sent, unsafe  int
		writeErr, err error
	)
	lines := l.scan(ctx, in)
	for err == nil {
		var next line
		select {
		case next = <-lines:
		case <-ctx.Done():
			next.err = errors.New("interrupted")
		}
		if err = next.err; err != nil || next.number == 0 {
			break
		}
		sent++
		pending.Add(1)
		l.Producer.SendAsync(ctx, next.event, func(r producer.Result, err error) {
			defer pending.Done()
			mu.Lock()
			defer mu.Unlock()
			o := outcome{Line: next.number, ID: r.ID, Outcome: r.Outcome, Partition: &r.Partition, Offset: &r.Offset}
			if err != nil {
				o.Partition, o.Offset, o.Error = nil, nil, err.Error()
				unsafe++
			}
			if writeErr == nil {
				writeErr = encoder.Encode(o)
			}
		})
	}
	pending.Wait()
	if unsafe > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d events were not acknowledged", unsafe, sent))
	}
	return errors.Join(err, writeErr)
}

// A line is an event or the error that ends the input. The zero line is its end.
type line struct {
	number int
	event  event.Event
	err    error
}

// scan reads in a goroutine of its own, as a read of stdin cannot be interrupted.
func (l Lines) scan(ctx context.Context, in io.Reader) <-chan line {
	lines := make(chan line, 16)
	emit := func(next line) bool {
		if next.err != nil {
			next.err = fmt.Errorf("line %d: %w; nothing from this line on was sent", next.number, next.err)
		}
		select {
		case lines <- next:
			return next.err == nil
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, l.MaxBytes)
		number := 1
		for ; scanner.Scan(); number++ {
			text := bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff"))
			if len(bytes.TrimSpace(text)) == 0 {
				continue
			}
			e, err := l.parse(bytes.Clone(text))
			if !emit(line{number, e, err}) {
				return
			}
		}
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			emit(line{number: number, err: fmt.Errorf("longer than producer.max_record_bytes (%d)", l.MaxBytes)})
		case err != nil:
			emit(line{number: number, err: err})
		default:
			close(lines)
		}
	}()
	return lines
}

func (l Lines) parse(text []byte) (event.Event, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return event.Event{}, errors.New("the input is UTF-16: save it as UTF-8")
	}
	e, err := l.Parse(text)
	if err != nil || l.IDField == "" {
		return e, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return e, fmt.Errorf("--id-field needs a JSON object: %w", err)
	}
	var number json.Number
	if raw := fields[l.IDField]; json.Unmarshal(raw, &e.ID) != nil && json.Unmarshal(raw, &number) == nil {
		e.ID = number.String()
	}
	if e.ID == "" {
		return e, fmt.Errorf("no string or number in field %q to use as the id", l.IDField)
	}
	return e, nil
}
