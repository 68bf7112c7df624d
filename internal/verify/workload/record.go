package workload

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/specs"
)

// record puts the event's id and type where the project looks for them, and gives it the
// topic's format.
func (l *Load) record(t scratch.Topic, it item) (*kgo.Record, error) {
	typed := withType(t.Input, it.Event)
	e := event.Event{
		ID: it.Payload.ShownID(), Key: []byte(it.Key), Value: typed.Value(),
		Headers: event.Headers{{Key: "kgen-verify", Value: []byte{0, 0xff, '\n'}}}, // for a dead letter to keep
	}
	if typed.TypeHeader != "" {
		e.Headers = append(e.Headers, event.Header{Key: typed.TypeHeader, Value: []byte(it.Payload.Route)})
	}
	// Neither stamp can fail on a JSON object and an id that is text.
	switch name := t.Spec.IDName(); t.Spec.IDKind() {
	case specs.IDHeader:
		e, _ = event.StampHeader(name)(e, e.ID)
	case specs.IDField:
		e, _ = event.Field(name).Stamp(e, e.ID)
	}
	e, err := l.cfg.Wire.Encode(t.Input, e, it.Payload)
	if t.Spec.IDKind() == specs.IDFunc {
		e.ID = "" // so that only the function can find it
	}
	r := e.Record(t.Name)
	r.Partition = it.partition
	return r, err
}
