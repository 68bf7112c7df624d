package standin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/rig/memregistry"
)

// Registry is an embedded registry, which also encodes and decodes records as the topics'
// other clients would. It is safe for concurrent use, once it has started.
type Registry struct {
	Server *memregistry.Registry

	mu       sync.Mutex
	ids      map[string]uint32 // by the schema's text
	compiled map[uint32]codec.Compiled
}

// Start starts the registry on loopback.
func (r *Registry) Start() (url string, stop func(), err error) {
	if r.Server, err = memregistry.Start(); err != nil {
		return "", nil, fmt.Errorf("starting the embedded schema registry: %w", err)
	}
	r.ids, r.compiled = make(map[string]uint32), make(map[uint32]codec.Compiled)
	return r.Server.URL(), r.Server.Close, nil
}

// StandIn is [Formats].
func (*Registry) StandIn(formats map[string]codec.Format, sample func(topic string) []byte) map[string]codec.Format {
	return Formats(formats, sample)
}

var schemaTypes = map[string]sr.SchemaType{"avro": sr.TypeAvro, "protobuf": sr.TypeProtobuf, "json-schema": sr.TypeJSON}

// Register makes a type's schema known, under a subject that no service uses. It works even
// while the registry answers no requests.
func (r *Registry) Register(c codec.Codec, t codec.Type) (id uint32, _ codec.Compiled, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id, known := r.ids[t.Schema.Text]; known {
		return id, r.compiled[id], nil
	}
	compiled, err := c.Compile(t.Schema)
	if err != nil {
		return 0, nil, fmt.Errorf("compiling the stand-in schema %s: %w", t.Schema.Text, err)
	}
	registered, _, err := r.Server.Fake.RegisterSchema("writer-of-"+t.Name, sr.Schema{Schema: t.Schema.Text, Type: schemaTypes[c.Name()]})
	if err != nil {
		return 0, nil, fmt.Errorf("registering %s: %w", t.Name, err)
	}
	id = uint32(registered)
	r.ids[t.Schema.Text], r.compiled[id] = id, compiled
	return id, compiled, nil
}

// Encode turns JSON into Confluent's wire format, and registers the type if that is new.
func (r *Registry) Encode(c codec.Codec, t codec.Type, text []byte) ([]byte, error) {
	id, compiled, err := r.Register(c, t)
	if err != nil {
		return nil, err
	}
	payload, err := compiled.FromJSON(t.Name, text)
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), payload...), err
}

// Decode undoes Encode, for any type that Register has had.
func (r *Registry) Decode(encoded []byte) ([]byte, error) {
	const prefix = 5
	var compiled codec.Compiled
	if len(encoded) >= prefix && encoded[0] == 0 {
		r.mu.Lock()
		compiled = r.compiled[binary.BigEndian.Uint32(encoded[1:])]
		r.mu.Unlock()
	}
	if compiled == nil {
		return nil, errors.New("it does not begin with the id of a stand-in schema")
	}
	return compiled.ToJSON(encoded[prefix:])
}
