package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// HasTypes reports whether any of the topics that the service both writes and reads has
// types of event, or an output has several types in its schemas.
func (d Definition) HasTypes() bool {
	d = d.withDefaults()
	if slices.ContainsFunc(d.Topics.Outputs, func(name string) bool { return len(d.Formats[name].Value.Types) > 1 }) {
		return true
	}
	return d.produces() && slices.ContainsFunc(d.Inputs, func(in Input) bool { return len(in.Types.Handled) > 0 })
}

// Typist returns a function that puts a type on an event, where the readers of its topic
// look for it. If eventType is empty, the event must have one already, unless its topic
// has no types. On a topic with a schema, the event's Key and Value may be JSON.
func (h *Host) Typist(eventType string) func(event.Event) (event.Event, error) {
	topics, destinations := h.ProducerConfig().Topics(), h.Destinations()
	return func(e event.Event) (event.Event, error) {
		i, err := topics.Index(e.Topic)
		if err != nil {
			return e, err
		}
		to, name := destinations[i], eventType
		switch {
		case e.Data != nil && eventType == "": // its Go type says which it is
		case len(to.types.Handled) > 0:
			if e, err = to.types.put(e, eventType); err != nil {
				return e, err
			}
			name = cmp.Or(name, to.types.From.of(e))
		case eventType != "" && len(h.Config.Formats[to.Name].Value.Types) < 2:
			return e, fmt.Errorf("%s has no types of event, so leave the type out", to.Name)
		}
		return h.fromText(to.Name, e, name), nil
	}
}

// of returns the type that an event has before it is encoded, if it has one.
func (t TypeSource) of(e event.Event) string {
	return string(t.find(&consumer.Attempt{Record: &kgo.Record{Value: e.Value, Headers: e.Headers}}))
}

// put gives an event a type, unless it has its own. It refuses an event that the service
// could only fail.
func (t Types) put(e event.Event, eventType string) (event.Event, error) {
	own := t.From.of(e)
	handled, name := strings.Join(t.Handled, ", "), cmp.Or(own, eventType)
	switch {
	case name == "" && t.From.schema:
		return e, fmt.Errorf("JSON does not say which type the event has: give it one of %s with --type", handled)
	case name == "":
		return e, fmt.Errorf("the event has no type at %s: give it one of %s with --type", t.From.from, handled)
	case eventType != "" && name != eventType:
		return e, fmt.Errorf("the event's type at %s is %.200q, and not %s: leave --type out", t.From.from, own, eventType)
	case t.From.schema && !slices.Contains(t.Handled, name):
		return e, fmt.Errorf("the type is %.200q, and the service has schemas only for %s: use one of those", name, handled)
	case !t.IgnoreOthers && !slices.Contains(t.Handled, name) && !slices.Contains(t.Ignored, name):
		return e, fmt.Errorf("the type is %.200q, and the service handles %s: use one of those, or list it under events or ignore in kgen.yaml", name, handled)
	case own != "":
		return e, nil
	}
	return t.From.stamp(e, eventType)
}
