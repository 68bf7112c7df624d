package wire

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig/standin"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

// Wire writes and reads records as the other clients of the project's topics would. It is
// safe for concurrent use.
type Wire struct {
	// RegistryURL is empty if the project needs no registry.
	RegistryURL string

	spec     specs.Spec
	formats  map[string]codec.Format
	registry standin.Registry
	stop     func()
	wrapped  atomic.Uint64

	mu      sync.Mutex
	outages []int64 // when each began, in Unix nanoseconds
	down    bool
	refused int // requests for a schema, in the latest outage
}

// Open starts a registry, if the project needs one.
func Open(spec specs.Spec) (_ *Wire, err error) {
	w := &Wire{spec: spec, formats: Formats(spec), stop: func() {}}
	if len(w.formats) == 0 {
		return w, nil
	}
	if w.RegistryURL, w.stop, err = w.registry.Start(); err != nil {
		return nil, err
	}
	w.registry.Server.Fake.Intercept(w.refuse)
	// What the service writes can then be decoded.
	for _, f := range w.formats {
		for _, e := range []codec.Encoding{f.Value, f.Key} {
			for _, t := range e.Types {
				if _, _, err := w.registry.Register(e.Codec, t); err != nil {
					w.stop()
					return nil, err
				}
			}
		}
	}
	return w, nil
}

// Close stops the registry.
func (w *Wire) Close() { w.stop() }

// Encode takes an event whose value is p in JSON. It writes CloudEvents in either mode by
// turns, so a resend may come in the other.
func (w *Wire) Encode(in specs.Input, e event.Event, p probe.Payload) (_ event.Event, err error) {
	f, foreign := w.formats[in.Topic], p.Kind == probe.Foreign
	attributes := service.Attributes{Source: "/kgen-verify", Type: "kgen-verify.event"}
	if f.Key.Codec != nil {
		if e.Key, err = w.registry.Encode(f.Key.Codec, f.Key.Types[0], probe.KeyJSON(e.Key)); err != nil {
			return e, err
		}
	}
	if f.Value.Codec != nil && !foreign {
		attributes.Codec = f.Value.Codec.Name()
		if e.Value, err = w.registry.Encode(f.Value.Codec, w.writerType(in, p), e.Value); err != nil {
			return e, err
		}
	}
	if !in.HasEnvelope() || foreign && f.Value.Codec == nil {
		return e, nil
	}
	if w.wrapped.Add(1)%2 == 0 {
		return cloudevents.Structured.Wrap(e, attributes)
	}
	return cloudevents.Binary.Wrap(e, attributes)
}

// writerType returns the service's own type for half of the events, and the newest version
// of that for the others. A resend gets the same as its original.
func (w *Wire) writerType(in specs.Input, p probe.Payload) codec.Type {
	values := w.formats[in.Topic].Value
	i := slices.IndexFunc(values.Types, func(t codec.Type) bool { return t.Event == p.Route })
	own := values.Types[max(0, i)]
	if i < 0 && in.TypeKind() == specs.TypeFromSchema {
		return standin.Type(values.Codec, p.Route, sample(w.spec, in.Topic))
	}
	if crc32.ChecksumIEEE([]byte(p.ID))%2 == 0 {
		return own
	}
	var added []string
	for version := range w.newest(p.Made) - 1 {
		added = append(added, fmt.Sprint("kgen_verify_added", version))
	}
	return standin.Type(values.Codec, own.Name, sample(w.spec, in.Topic), added...)
}

// Decode returns what a record of a declared topic says. The payload is empty for a record
// that was mangled, or is not in the topic's format, and so matches no event.
func (w *Wire) Decode(topic string, r *kgo.Record) (key string, _ probe.Payload) {
	f, declared := w.formats[topic], w.spec.Format(topic)
	key, content, inFormat := string(r.Key), r, true
	if f.Key.Codec != nil {
		var decoded probe.Key
		text, err := w.registry.Decode(r.Key)
		inFormat = err == nil && json.Unmarshal(text, &decoded) == nil
		key = decoded.Key
	}
	if declared.HasEnvelope() {
		var err error
		if content, err = cloudevents.Binary.Unwrap(r); err != nil {
			content, inFormat = r, false
		}
	}
	value := content.Value
	if f.Value.Codec != nil {
		var err error
		if value, err = w.registry.Decode(value); err != nil {
			value, inFormat = content.Value, false
		}
	}
	if p, _ := probe.ParsePayload(value); inFormat || p.Kind == probe.Foreign {
		return key, p
	}
	return key, probe.Payload{}
}
