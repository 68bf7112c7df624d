package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/event"
)

// Envelope carries an event's attributes together with its data. Package cloudevents
// implements it.
type Envelope interface {
	// Unwrap returns a record whose value is the data, and whose headers hold the
	// attributes. It does not change its argument.
	Unwrap(*kgo.Record) (*kgo.Record, error)
	// Wrap takes an event that has its id, and whose Data has been encoded.
	Wrap(event.Event, Attributes) (event.Event, error)
	// Disown is an event.Processor's, if the input or an output has this envelope.
	Disown(output event.Event, input *kgo.Record) event.Headers
	// Headers names the headers in which Unwrap puts an event's id and its type.
	Headers() (id, eventType string)
}

// Attributes are what an Envelope says of an event that does not say so itself.
type Attributes struct {
	Source, Type string
	// Codec is the name of the codec that encoded the value, if one did.
	Codec string
}

// A stamper gives events the form of a topic that has a schema or an envelope. Each write
// path calls it once, before the event is stored anywhere.
type stamper struct {
	to       Destination
	writer   SchemaWriter // nil without a schema
	envelope Envelope     // nil for none
	usual    Attributes
	// One of these at most is set: the writer fills in a field of a value that has a schema.
	stampID event.Stamp
	idField event.Field
}

// stamp returns the Stamp of a destination, which may be nil.
func (h *Host) stamp(to Destination) event.Stamp {
	s := &stamper{to: to, writer: h.schemaWriter(to.Name), envelope: h.Definition.Envelopes[to.Name], stampID: to.ID.stamp}
	if s.writer == nil && s.envelope == nil {
		return h.keyed(to, to.ID.stamp)
	}
	s.usual = Attributes{Source: "/" + url.PathEscape(h.Definition.Name), Type: to.Name}
	if values := h.Config.Formats[to.Name].Value; values.Codec != nil {
		if s.usual.Codec = values.Codec.Name(); len(values.Types) == 1 {
			s.usual.Type = cmp.Or(values.Types[0].Name, to.Name)
		}
		if to.ID.field != "" {
			s.stampID, s.idField = nil, to.ID.field
		}
	}
	if s.envelope != nil {
		if idHeader, _ := s.envelope.Headers(); to.ID.from == "header:"+idHeader {
			s.stampID = nil
		}
	}
	return h.keyed(to, s.stamp)
}

func (s *stamper) stamp(e event.Event, id string) (event.Event, error) {
	e, attributes, err := s.encode(e, id)
	if err == nil && s.stampID != nil {
		e, err = s.stampID(e, id)
	}
	if e.ID = cmp.Or(e.ID, id); err != nil || s.envelope == nil || e.Data != nil {
		return e, err // Identified refuses Data that is left
	}

	// An envelope always has a type, and the usual one is none that this service handles.
	if _, header := s.envelope.Headers(); s.to.types.From.header == header && len(e.Headers.Get(header)) == 0 {
		handled := s.to.types.Handled
		if len(handled) > 1 {
			return e, fmt.Errorf("the event has no type: set its header %s to one of %s", header, strings.Join(handled, ", "))
		}
		attributes.Type = handled[0]
	}
	return s.envelope.Wrap(e, attributes)
}

// encode encodes an event's Data, and puts its type where readers look for it, unless the
// event has one there.
func (s *stamper) encode(e event.Event, id string) (event.Event, Attributes, error) {
	attributes, from := s.usual, s.to.types.From
	if s.writer == nil {
		return e, attributes, nil
	}
	var named string
	if from.find != nil {
		text, _ := e.Data.(json.RawMessage)
		named = from.of(event.Event{Value: text, Headers: e.Headers})
	}
	if _, hasType := e.Data.(codec.As); named != "" && e.Data != nil && !hasType {
		e.Data = codec.As{Type: named, Value: e.Data}
	}
	e, typ, err := s.writer.Encode(e, id, s.idField)
	if err != nil || typ == nil {
		return e, attributes, err
	}
	attributes.Type = cmp.Or(typ.Event, typ.Name, attributes.Type)
	switch {
	case named != "" || typ.Event == "":
	case from.header != "":
		e.Headers = append(slices.Clip(e.Headers), event.Header{Key: from.header, Value: []byte(typ.Event)})
	case from.field != "":
		typed, _, err := s.writer.Encode(event.Event{Value: e.Value}, typ.Event, from.field) // as it would fill in an id
		if err != nil {
			return e, attributes, fmt.Errorf("cannot write the type %s to field %s: set that field in Data", typ.Event, from.field)
		}
		e.Value = typed.Value
	}
	return e, attributes, nil
}

// Sealer returns a function that encodes an event for a topic with a schema or an envelope,
// ahead of its send. It leaves any other event as it is.
func (h *Host) Sealer() func(event.Event) (event.Event, error) {
	cfg := h.ProducerConfig()
	topics, destinations := cfg.Topics(), cfg.Destinations()
	return func(e event.Event) (event.Event, error) {
		i, err := topics.Index(e.Topic)
		if err != nil || h.schemaWriter(topics[i].Name) == nil && h.Definition.Envelopes[topics[i].Name] == nil {
			return e, err
		}
		return e.Sealed(destinations[i].Stamp)
	}
}

// fromText takes a key and a value that a person has written for JSON, where the topic has
// a schema for them. What is in the wire format, and so begins with a zero, stays as it is.
func (h *Host) fromText(declared string, e event.Event, eventType string) event.Event {
	format := h.Config.Formats[declared]
	isText := func(b []byte) bool { return b != nil && (len(b) == 0 || b[0] != 0) }
	if format.Key.Codec != nil && e.KeyData == nil && isText(e.Key) {
		e.Key, e.KeyData = nil, codec.Text(e.Key)
	}
	if format.Value.Codec != nil && e.Data == nil && isText(e.Value) {
		e.Value, e.Data = nil, json.RawMessage(e.Value)
	}
	if _, hasType := e.Data.(codec.As); e.Data != nil && eventType != "" && !hasType {
		e.Data = codec.As{Type: eventType, Value: e.Data}
	}
	return e
}
