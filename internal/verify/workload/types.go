package workload

import (
	"regexp"
	"slices"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/specs"
)

const (
	// strayEvery is how many ticks pass between events that no handler is for.
	strayEvery = 5
	// otherType is a type that no project lists.
	otherType = "kgen_verify.Other"
)

// typeName matches what Avro and Protobuf can call a type.
var typeName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)

// Ignores reports whether a topic's load has events of a type that the service ignores.
func Ignores(t scratch.Topic) bool { return len(ignoredTypes(t)) > 0 }

// HasUnknownTypes reports whether it has events of a type that the service must fail.
func HasUnknownTypes(t scratch.Topic) bool {
	return len(t.Input.Events) > 0 && !t.Input.IgnoresOthers && Poisons(t.Spec)
}

// HasForeignRecords reports whether it has records without the topic's codec or envelope.
func HasForeignRecords(t scratch.Topic) bool {
	return (t.Input.Codec.UsesRegistry() || t.Input.HasEnvelope()) && Poisons(t.Spec)
}

func ignoredTypes(t scratch.Topic) []string {
	ignored := slices.DeleteFunc(slices.Clone(t.Input.Ignore), func(name string) bool {
		return t.Input.TypeKind() == specs.TypeFromSchema && !typeName.MatchString(name)
	})
	if t.Input.IgnoresOthers {
		return append(ignored, otherType)
	}
	return ignored
}

// route returns the handler that the latest event is for. The types take turns.
func (s *script) route() string {
	if events := s.topic.Input.Events; len(events) > 0 {
		return events[s.number%len(events)]
	}
	if s.topic.Read && s.spec.Routed() {
		return s.topic.Declared
	}
	return ""
}

// strays returns the nth of the events that no handler is for. Each has a key of
// its own, and so leaves no gap in another's versions.
func (s *script) strays(n int) (items []item) {
	add := func(kind probe.Kind, name string) {
		p := s.payload(kind)
		p.Route = name
		items = append(items, item{probe.Event{Key: p.ShownID(), Payload: p}, s.partition(s.rand.IntN(s.keys))})
	}
	if ignored := ignoredTypes(s.topic); len(ignored) > 0 {
		add(probe.Ignored, ignored[n%len(ignored)])
	}
	if HasUnknownTypes(s.topic) {
		add(probe.Unknown, otherType)
	}
	if HasForeignRecords(s.topic) {
		add(probe.Foreign, s.route())
	}
	return items
}

// withType returns an event with its type where the project looks for it.
func withType(in specs.Input, e probe.Event) probe.Event {
	switch in.TypeKind() {
	case specs.IDHeader:
		e.TypeHeader = in.TypeName()
	case specs.IDField:
		// It cannot fail on a JSON object and a type that is text.
		typed, _ := event.Field(in.TypeName()).Stamp(event.Event{Value: e.Payload.Value()}, e.Payload.Route)
		e.Typed = typed.Value
	}
	return e
}
