package registry

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/event"
)

// A payload is the service.Payload of one record.
type payload struct {
	record *kgo.Record
	value  encoded
	key    *encoded // nil for plain bytes, as most keys are
}

// encoded is a record's value or its key. If it has a side, it has either a writer or an err.
type encoded struct {
	side   *side // nil for plain bytes
	writer *writerSchema
	bytes  []byte
	err    error
}

func (p *payload) Unmarshal(into any) error { return p.value.unmarshal(into) }

func (p *payload) UnmarshalKey(into any) error {
	if p.key == nil {
		return json.Unmarshal(p.record.Key, into)
	}
	return p.key.unmarshal(into)
}

func (p *payload) Type() (written string, own *codec.Type, err error) {
	if written, err = p.value.typeName(); err != nil {
		return "", nil, err
	}
	if match := p.value.side.match(written); match != nil {
		own = &match.Type
	}
	return written, own, nil
}

// StableKey leaves a key as it is if it has no schema, or does not fit it.
func (p *payload) StableKey() []byte {
	if p.key == nil {
		return p.record.Key
	}
	var text json.RawMessage
	if p.UnmarshalKey(&text) != nil {
		return p.record.Key
	}
	var unquoted string
	if json.Unmarshal(text, &unquoted) != nil || strings.ContainsRune(unquoted, utf8.RuneError) { // that may stand for other bytes
		return text
	}
	return []byte(unquoted)
}

// StableValue has the type's name in place of the id: in Avro, values of two types can have
// the same payload.
func (p *payload) StableValue() []byte {
	if p.value.side != nil {
		if name, err := p.value.typeName(); err == nil {
			return slices.Concat([]byte(name), []byte{0}, p.value.bytes)
		}
	}
	return p.record.Value
}

func (p *payload) Headers() event.Headers {
	if p.key == nil {
		return withoutIDs(p.record.Headers, p.value.side, nil)
	}
	return withoutIDs(p.record.Headers, p.value.side, p.key.side)
}

// withoutIDs leaves out the headers that hold the ids of those sides that are not nil.
func withoutIDs(headers event.Headers, value, key *side) event.Headers {
	isID := func(h event.Header) bool {
		return value != nil && h.Key == value.header || key != nil && h.Key == key.header
	}
	if !slices.ContainsFunc(headers, isID) {
		return headers
	}
	return slices.DeleteFunc(slices.Clone(headers), isID)
}

func (e *encoded) typeName() (string, error) {
	if e.err != nil {
		return "", e.err
	}
	name, err := e.writer.TypeOf(e.bytes)
	return name, e.describe(err)
}

func (e *encoded) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the %s, written with %s: %w", e.side.what, e.writer.id, err)
}

func (e *encoded) unmarshal(into any) error {
	if e.side == nil {
		return json.Unmarshal(e.bytes, into)
	}
	written, err := e.typeName()
	if err != nil {
		return err
	}
	if text, wantsJSON := into.(*json.RawMessage); wantsJSON {
		*text, err = e.writer.ToJSON(e.bytes)
		return e.describe(err)
	}

	var wanted *ownType
	pointer := reflect.TypeOf(into)
	for _, t := range e.side.types {
		if reflect.TypeOf(t.Go) != pointer {
			continue
		}
		if wanted = t; t.reads(written) {
			return e.describe(t.compiled.Unmarshal(t.Name, e.writer.Compiled, e.bytes, into))
		}
	}
	if wanted == nil {
		return fmt.Errorf("cannot decode the %s into a %T: pass a pointer to one of %s", e.side.what, into, e.side.list(goName))
	}
	return fmt.Errorf("the %s, written with %s, has the type %.200q, and not %s: if the topic has several types, list them under events or ignore in kgen.yaml",
		e.side.what, e.writer.id, written, wanted.Name)
}
