package events

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
	"github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/engine/rig/memregistry"
)

var codecs = map[sr.SchemaType]codec.Codec{sr.TypeAvro: avro.Codec, sr.TypeProtobuf: protobuf.Codec, sr.TypeJSON: jsonschema.Codec}

// A registry is an embedded one, in which the program registers the team's own schemas.
type registry struct {
	*memregistry.Registry
	client   *sr.Client
	compiled map[int]codec.Compiled
}

func startRegistry() (*registry, error) {
	server, err := memregistry.Start()
	if err != nil {
		return nil, fmt.Errorf("starting the embedded schema registry: %w", err)
	}
	client, err := sr.NewClient(sr.URLs(server.URL()))
	if err != nil {
		server.Close()
		return nil, err
	}
	return &registry{server, client, make(map[int]codec.Compiled)}, nil
}

// toJSON returns as it is whatever is not in the wire format of a registered schema. The
// registry may be nil.
func (r *registry) toJSON(ctx context.Context, encoded []byte) []byte {
	id, payload, err := new(sr.ConfluentHeader).DecodeID(encoded)
	if r == nil || err != nil {
		return encoded
	}
	if r.compiled[id] == nil {
		if r.compiled[id], err = r.compile(ctx, id); err != nil {
			delete(r.compiled, id)
			return encoded
		}
	}
	text, err := r.compiled[id].ToJSON(payload)
	if err != nil {
		return encoded
	}
	return text
}

func (r *registry) compile(ctx context.Context, id int) (codec.Compiled, error) {
	found, err := r.client.SchemaByID(ctx, id)
	if err != nil {
		return nil, err
	}
	schema, err := r.withImports(ctx, "", found, make(map[sr.SchemaReference]*codec.Schema))
	if err != nil {
		return nil, err
	}
	return codecs[found.Type].Compile(schema)
}

func (r *registry) withImports(ctx context.Context, name string, s sr.Schema, known map[sr.SchemaReference]*codec.Schema) (*codec.Schema, error) {
	schema := &codec.Schema{Name: name, Text: s.Schema}
	for _, ref := range s.References {
		if known[ref] == nil {
			found, err := r.client.SchemaByVersion(ctx, ref.Subject, ref.Version)
			if err == nil {
				known[ref], err = r.withImports(ctx, ref.Name, found.Schema, known)
			}
			if err != nil {
				return nil, err
			}
		}
		schema.Imports = append(schema.Imports, known[ref])
	}
	return schema, nil
}
