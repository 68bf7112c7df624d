package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// A writer is the service.SchemaWriter of one topic.
type writer struct {
	client *client
	*topic
	// registered is nil until LookUp has succeeded, and does not change after that.
	registered map[*ownType]registered
}

// registered is the schema with which a type is written.
type registered struct {
	codec.Compiled
	id int
}

func (w *writer) LookUp(ctx context.Context, orLatest bool) error {
	if w.registered != nil {
		return nil
	}
	all := make(map[*ownType]registered)
	for _, s := range w.sides() {
		for _, first := range s.schemas() {
			found, err := findOwn(ctx, first, w.client.lookUp)
			schema := registered{first.compiled, found.ID}
			if errors.Is(err, errNotFound) && orLatest {
				schema, err = w.latest(ctx, s, first.subject)
			}
			switch {
			case consumer.IsOutage(err), w.client.unusable != nil:
				return err
			case errors.Is(err, errNotFound):
				return fmt.Errorf("the schema of %s is not registered under the subject %s: %s", first.Name, first.subject, w.client.applyCommand)
			case err != nil:
				return fmt.Errorf("looking up the schema of %s under the subject %s: %w", first.Name, first.subject, err)
			}
			for _, t := range s.types {
				if t.sharesSchema(first) {
					all[t] = schema
				}
			}
		}
	}
	w.registered = all
	return nil
}

func (w *writer) latest(ctx context.Context, s *side, subject string) (registered, error) {
	found, err := w.client.version(ctx, subject, latest)
	if err != nil {
		return registered{}, err
	}
	if found.Type != s.language {
		return registered{}, fmt.Errorf("its latest version is in %s", languageName(found.Type))
	}
	compiled, _, err := w.client.compile(ctx, s.codec, found.Schema)
	return registered{compiled, found.ID}, err
}

func (w *writer) Encode(e event.Event, id string, idField event.Field) (_ event.Event, _ *codec.Type, err error) {
	if w.registered == nil {
		return e, nil, errors.New("the ids of the topic's schemas have not been looked up")
	}
	e.Headers = withoutIDs(e.Headers, w.value, w.key) // a reader would believe them, and not the prefix

	// The key comes first: an event that fails must still hold back the later ones of its key.
	if w.key != nil {
		key, _, err := w.encode(w.key, e.Key, e.KeyData, "Key", "KeyData")
		if err != nil {
			return e, nil, err
		}
		e.Key, e.KeyData = key, nil
	}
	if w.value == nil {
		return e, nil, nil
	}
	as, _ := e.Data.(codec.As)
	value, t, err := w.encode(w.value, e.Value, e.Data, "Value", "Data")
	if data, ok := withIDField(e.Data, id, idField); ok && err != nil { // the schema may require the field that JSON has left out
		value, t, err = w.encode(w.value, e.Value, data, "Value", "Data")
	}
	if err != nil {
		return e, nil, err
	}
	if e.Value, e.Data = value, nil; idField != "" {
		e, err = w.stamp(e, id, idField)
	}
	if t == nil {
		return e, nil, err
	}
	typ := &t.Type
	if as.Type != t.Event && slices.ContainsFunc(w.value.types, func(other *ownType) bool { return other.Name == t.Name && other.Event != t.Event }) {
		typ = new(t.Type)
		typ.Event = "" // several events have this type, and the data does not say which it is
	}
	return e, typ, err
}

// encode returns a value or a key in the wire format, and the type of any data. The last
// two arguments name the event's fields.
func (w *writer) encode(s *side, raw []byte, data any, rawField, dataField string) ([]byte, *ownType, error) {
	switch {
	case data != nil && raw != nil:
		return nil, nil, fmt.Errorf("the event has both %s and %s: set only %s", rawField, dataField, dataField)
	case data == nil && raw == nil:
		return nil, nil, nil
	case data == nil:
		if _, _, err := split(raw, nil); err != nil {
			return nil, nil, fmt.Errorf("the topic has a schema, and the event's %s %w. Set %s to a %s instead", rawField, err, dataField, s.list(goName))
		}
		return raw, nil, nil
	}
	t, data, err := s.typeOf(data)
	if err != nil {
		return nil, nil, fmt.Errorf("the event's %s %w", dataField, err)
	}
	schema := w.registered[t]
	var payload []byte
	switch data := data.(type) {
	case json.RawMessage:
		payload, err = schema.FromJSON(t.Name, data)
	case codec.Text:
		if payload, err = schema.FromJSON(t.Name, data); err != nil {
			quoted, _ := json.Marshal(string(data)) // a string always can be
			if asString, stringErr := schema.FromJSON(t.Name, quoted); stringErr == nil {
				payload, err = asString, nil
			}
		}
	default:
		payload, err = schema.Marshal(t.Name, data)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the %s is not a valid %s: %w", s.what, t.Name, err)
	}
	return withID(schema.id, payload), t, nil
}

// typeOf returns the type of an event's data, and the data without any codec.As around it.
// The error is the end of a sentence about the data.
func (s *side) typeOf(data any) (*ownType, any, error) {
	var name string
	if as, ok := data.(codec.As); ok {
		name, data = as.Type, as.Value
	}
	value := reflect.ValueOf(data)
	if !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, nil, fmt.Errorf("is a nil %T: for no %s at all, leave the field unset", data, s.what)
	}
	_, isJSON := data.(json.RawMessage)
	_, isText := data.(codec.Text)
	fits := func(t *ownType) bool {
		return isJSON || isText || value.Type() == t.goType || value.Type() == reflect.TypeOf(t.Go)
	}

	// A name that is none of the types' may be any that a header holds.
	if i := slices.IndexFunc(s.types, func(t *ownType) bool { return name != "" && (t.Event == name || t.Name == name) }); i >= 0 {
		if !fits(s.types[i]) {
			return nil, nil, fmt.Errorf("is a %T, and its type %s needs a %s", data, name, s.types[i].goType)
		}
		return s.types[i], data, nil
	}
	i := slices.IndexFunc(s.types, fits)
	switch {
	case i < 0:
		return nil, nil, fmt.Errorf("is a %T, and the topic takes only %s", data, s.list(goName))
	case slices.ContainsFunc(s.types, func(t *ownType) bool { return fits(t) && t.Name != s.types[i].Name }):
		return nil, nil, fmt.Errorf("could be of several types: use its Go type, or name one of %s with --type or codec.As", s.list(eventName))
	}
	return s.types[i], data, nil
}

// withIDField fills in the id of data that is JSON, and reports whether it could.
func withIDField(data any, id string, field event.Field) (any, bool) {
	switch data := data.(type) {
	case codec.As:
		value, ok := withIDField(data.Value, id, field)
		return codec.As{Type: data.Type, Value: value}, ok
	case json.RawMessage:
		if field != "" && data != nil {
			stamped, err := field.Stamp(event.Event{Value: data}, id)
			return json.RawMessage(stamped.Value), err == nil
		}
	}
	return data, false
}

// stamp is the field's Stamp, for an event whose value is in the wire format. It goes by way
// of JSON, so the caller's Data is never changed.
func (w *writer) stamp(e event.Event, id string, field event.Field) (event.Event, error) {
	if e.Value == nil {
		return field.Stamp(e, id)
	}
	written, payload, _ := cutID(e.Value) // encode has checked it
	i := slices.IndexFunc(w.value.types, func(t *ownType) bool { return w.registered[t].id == int(written.number) })
	if i < 0 {
		return e, fmt.Errorf("cannot find the id in field %s of a Value that was written with %s, which is not this service's: set Data instead", field, written)
	}
	schema := w.registered[w.value.types[i]]
	text, err := schema.ToJSON(payload)
	if err != nil {
		return e, fmt.Errorf("finding the id in field %s: %w", field, err)
	}
	stamped, err := field.Stamp(event.Event{ID: e.ID, Value: text}, id)
	if e.ID = stamped.ID; err != nil || event.IsID(field.ID(text)) {
		return e, err
	}

	name, err := schema.TypeOf(payload)
	if err == nil {
		err = checkRoundTrip(schema, name, payload, text)
	}
	if err == nil {
		payload, err = schema.FromJSON(name, stamped.Value)
	}
	if err == nil {
		text, err = schema.ToJSON(payload)
	}
	if err == nil && field.ID(text) != e.ID {
		err = errors.New("it would not read back the same")
	}
	if err != nil {
		return e, fmt.Errorf("cannot write the id to field %s, so set that field yourself: %w", field, err)
	}
	e.Value = withID(schema.id, payload)
	return e, nil
}

// checkRoundTrip returns an error if a payload holds more than its JSON says, as one in
// Protobuf does with the fields of a newer schema.
func checkRoundTrip(schema codec.Compiled, typeName string, payload, text []byte) error {
	again, err := schema.FromJSON(typeName, text)
	if err == nil && !bytes.Equal(again, payload) {
		return errors.New("the rest of the value would change")
	}
	return err
}
