// Package eventfile reads the file of kgen verify --events. Each line is a plain value, as
// the produce command takes it, or a record: one that a person wrote, or a line of dlq list
// or of kcat -J.
package eventfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/specs"
)

// The limits of a file. Each event is sent alone in each run, so many would take long.
const (
	MaxEvents = 500
	MaxBytes  = 16 << 20
)

// Format says what the lines are. If it is empty, each line's fields say.
type Format string

// The formats.
const (
	Values  Format = "values"
	Records Format = "records"
)

// Options say how to read a file.
type Options struct {
	Format Format
	// KeyField and IDField, if set, are where in its value an event that has none finds its
	// key and its id.
	KeyField, IDField event.Field
}

// Read returns the events of a file for a service. An error names its line.
func Read(file io.Reader, spec specs.Spec, opts Options) (events []hook.Event, _ error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is over %d MiB: give fewer events, as ten that cover each type are enough", MaxBytes>>20)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if line = bytes.TrimSuffix(line, []byte("\r")); len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if len(events) == MaxEvents {
			return nil, fmt.Errorf("it has more than %d events: give fewer, as ten that cover each type are enough", MaxEvents)
		}
		e, err := readLine(line, spec, opts)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		e.Line = i + 1
		events = append(events, e)
	}
	if len(events) == 0 {
		return nil, errors.New("it has no events: put one on each line")
	}
	return events, nil
}

func readLine(line []byte, spec specs.Spec, opts Options) (hook.Event, error) {
	if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
		return hook.Event{}, errors.New("it is not UTF-8: save the file as that, and give binary data as key_base64 or value_base64")
	}
	r, err := parse(line, opts.Format)
	if err != nil {
		return hook.Event{}, err
	}
	takesText := len(spec.Inputs) == 1 && spec.Inputs[0].Codec == specs.CodecBytes
	// JSON that is spread over lines would otherwise be one event of text for each line.
	opensJSON := slices.Contains([]string{"{", "[", "[{"}, string(bytes.TrimSpace(line)))
	if r.Plain && (!takesText || opensJSON) {
		if err := checkJSON(line, opts.Format); err != nil {
			return hook.Event{}, err
		}
	}
	in, err := r.input(spec)
	if err == nil {
		err = r.fit(in, spec, opts)
	}
	return r.Event, err
}

func checkJSON(line []byte, format Format) error {
	var value json.RawMessage
	if string(bytes.TrimSpace(line)) == "[" {
		return errors.New("it begins an array: put each event on a line of its own, as jq -c '.[]' does")
	}
	if err := json.Unmarshal(line, &value); err != nil {
		return fmt.Errorf(`it is not JSON (%w): put each event on one line, as jq -c does; to send text that is not JSON, write {"key":KEY,"value":"TEXT"}`, err)
	}
	if format == "" && value[0] == '[' {
		return errors.New("it is an array: put each event on a line of its own, as jq -c '.[]' does, or give --events-format values if the array is one event")
	}
	return nil
}
