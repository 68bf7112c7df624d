package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/event"
)

// A line is an event or the error that ends the input.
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
			next.err = fmt.Errorf("line %d: %w", next.number, next.err)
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
		for ; scanner.Scan() && scanner.Err() == nil; number++ { // a read error cuts the last line short
			text := bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff"))
			if len(bytes.TrimSpace(text)) == 0 {
				continue
			}
			e, err := l.parse(bytes.Clone(text))
			if err == nil && l.Seal != nil {
				e, err = l.Seal(e)
			}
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
	if strings.ContainsRune(e.ID, utf8.RuneError) { // decoding has replaced bytes that may tell two ids apart
		return e, fmt.Errorf("field %q holds %q, in which a character is damaged: save the input as UTF-8, or correct the id", l.IDField, e.ID)
	}
	if !event.IsID(e.ID) { // the producer would replace it with a new id on every run
		return e, fmt.Errorf("field %q holds %q, which stands for no id: give the line an id of its own", l.IDField, e.ID)
	}
	return e, nil
}

// each calls use for every event, until the input or ctx ends or either fails.
func (l Lines) each(ctx context.Context, in io.Reader, use func(line) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for lines := l.scan(ctx, in); ; {
		select {
		case next, open := <-lines:
			if !open || next.err != nil {
				return next.err
			}
			if err := use(next); err != nil {
				return err
			}
		case <-ctx.Done():
			return errors.New("interrupted")
		}
	}
}
