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
// types of event.
func (d Definition) HasTypes() bool {
	d = d.withDefaults()
	return d.produces() && slices.ContainsFunc(d.Inputs, func(in Input) bool { return len(in.Types.Handled) > 0 })
}

// Typist returns a function that puts a type on an event, where the readers of its topic
// look for it. If eventType is empty, the event must have one already, unless its topic
// has no types.
func (h *Host) Typist(eventType string) func(event.Event) (event.Event, error) {
	topics := h.ProducerConfig().Topics()
	return func(e event.Event) (event.Event, error) {
		i, err := topics.Index(e.Topic)
		if err != nil {
			return e, err
		}
		var types Types
		if h.Definition.produces() { // its destinations are then its inputs
			types = h.Definition.Inputs[i].Types
		}
		switch {
		case len(types.Handled) > 0:
			return types.put(e, eventType)
		case eventType != "":
			return e, fmt.Errorf("%s has no types of event, so leave the type out", topics[i].Name)
		}
		return e, nil
	}
}

// put gives an event a type, unless it has its own. It refuses an event that the service
// could only fail.
func (t Types) put(e event.Event, eventType string) (event.Event, error) {
	own := string(t.From.find(&consumer.Attempt{Record: &kgo.Record{Value: e.Value, Headers: e.Headers}}))
	handled, name := strings.Join(t.Handled, ", "), cmp.Or(own, eventType)
	switch {
	case name == "":
		return e, fmt.Errorf("the event has no type at %s: give it one of %s with --type", t.From.from, handled)
	case eventType != "" && name != eventType:
		return e, fmt.Errorf("the event's type at %s is %.200q, and not %s: leave --type out", t.From.from, own, eventType)
	case !t.IgnoreOthers && !slices.Contains(t.Handled, name) && !slices.Contains(t.Ignored, name):
		return e, fmt.Errorf("the type is %.200q, and the service handles %s: use one of those, or list it under events or ignore in kgen.yaml", name, handled)
	case own != "":
		return e, nil
	}
	return t.From.stamp(e, eventType)
}
