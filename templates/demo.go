package templates

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

// demo adds cmd/demo, which hands the service to one scenario of the engine's rig.
func (s *selection) demo(spec specs.Spec) {
	scenario := "send"
	switch {
	case spec.CallsEndpoint():
		scenario = "webhook"
	case spec.Consumes():
		scenario = "crash"
	case spec.HasOutbox():
		scenario = "relay"
	case spec.Batches():
		scenario = "batch"
	case spec.HasSpool():
		scenario = "spool"
	}
	s.assemble("project/demo", Source{Path: "cmd/demo/main.go", Owner: Kgen},
		always("main"),
		always("scenario/"+scenario),
		always("handler/"+string(handlerKindOf(spec))),
		either(spec.HandlesBatches(), "handler/batch", "handler/record"),
		either(spec.Routed(), "routes/routed", "routes/single"),
		either(spec.UsesPgx(), "api/pgx", "api/database-sql"),
	)
}

// DemoInput returns the braces of the rig.Input for a kind of record.
func (d Data) DemoInput(kind RecordKind) string {
	var fields []string
	add := func(when bool, format string, args ...any) {
		if when {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	add(d.Routed() || len(d.Inputs) > 1, "Topic: %q", kind.Topic)
	add(true, "IDFrom: %q", kind.IDFrom)
	add(kind.Type != "", "TypeFrom: %q, Type: %q", kind.TypeFrom, kind.Type)
	add(kind.Envelope == specs.CloudEvents, "Envelope: cloudevents.Binary")
	add(kind.Envelope == specs.CloudEventsStructured, "Envelope: cloudevents.Structured")
	return "{" + strings.Join(fields, ", ") + "}"
}

// DemoSent is DemoInput for what the demo of a producer sends, or "" if plain JSON will do.
func (d Data) DemoSent() string {
	kind := d.RecordKinds()[0]
	if d.Consumes() || !kind.Codec.UsesRegistry() && !kind.HasEnvelope() {
		return ""
	}
	return d.DemoInput(kind)
}

// KeepsKeyOrder reports whether every input handles the records of a key in order.
func (d Data) KeepsKeyOrder() bool {
	return !slices.ContainsFunc(d.Inputs, func(in specs.Input) bool { return in.Ordering == specs.OrderNone })
}
