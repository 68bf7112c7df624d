package rig

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Registry is an embedded schema registry. Package standin implements it.
type Registry interface {
	Start() (url string, stop func(), err error)
	// StandIn replaces each topic's types with ones that have the fields of its sample, in
	// JSON. A key gets the one field "key".
	StandIn(formats map[string]codec.Format, sample func(topic string) []byte) map[string]codec.Format
	// Encode turns JSON into the wire format.
	Encode(codec.Codec, codec.Type, []byte) ([]byte, error)
}

// withDeposits returns the demo with deposits in place of the team's types.
func (d Demo) withDeposits() Demo {
	if d.Registry == nil {
		return d
	}
	inputs := []Input{d.Sent}
	if crash, ok := d.Scenario.(Crash); ok {
		inputs = crash.Inputs
	}
	d.Config.Formats = d.Registry.StandIn(d.Config.Formats, func(topic string) []byte {
		e := newDeposits(1)[0]
		if i := slices.IndexFunc(inputs, func(in Input) bool { return cmp.Or(in.Topic, d.Config.Topic) == topic }); i >= 0 {
			e, _ = inputs[i].mark(e, service.NoStore) // the scenario reports a field that it cannot fill in
		}
		return e.Value
	})
	return d
}

func typeOf(f codec.Format, eventType string) codec.Type {
	types := f.Value.Types
	return types[max(0, slices.IndexFunc(types, func(t codec.Type) bool { return t.Event == eventType }))]
}

func keyJSON(key []byte) json.RawMessage {
	text, _ := json.Marshal(map[string]string{"key": string(key)}) // strings always have an encoding
	return text
}

// asData returns a deposit as the service's own code would hand it over for a topic.
func asData(f codec.Format, e event.Event, eventType string) event.Event {
	if f.Value.Codec != nil {
		e.Value, e.Data = nil, codec.As{Type: typeOf(f, eventType).Name, Value: json.RawMessage(e.Value)}
	}
	if f.Key.Codec != nil {
		e.Key, e.KeyData = nil, keyJSON(e.Key)
	}
	return e
}

// encode returns a deposit as another service would write it to an input.
func (s *stage) encode(in Input, e event.Event) (_ event.Event, err error) {
	f := s.cfg.Formats[cmp.Or(in.Topic, s.cfg.Topic)]
	attributes := service.Attributes{Source: "/demo", Type: "deposit"}
	if f.Value.Codec != nil {
		attributes.Codec = f.Value.Codec.Name()
		if e.Value, err = s.registry.Encode(f.Value.Codec, typeOf(f, in.Type), e.Value); err != nil {
			return e, err
		}
	}
	if f.Key.Codec != nil {
		if e.Key, err = s.registry.Encode(f.Key.Codec, f.Key.Types[0], keyJSON(e.Key)); err != nil {
			return e, err
		}
	}
	if in.Envelope == nil {
		return e, nil
	}
	return in.Envelope.Wrap(e, attributes)
}

// newSends returns n deposits for the service to send.
func (s *stage) newSends(n int) []event.Event {
	events := newDeposits(n)
	for i, e := range events {
		e, _ = put(e, s.sent.TypeFrom, s.sent.Type) // a send needs no type in its value
		events[i] = asData(s.cfg.Formats[s.written], e, s.sent.Type)
	}
	return events
}
