package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
)

// The limits on a schema from the registry, together with all that it imports.
const (
	maxImports     = 256
	maxSchemaBytes = 16 << 20
)

const (
	// latest stands for a subject's newest version.
	latest = -1
	// comparedVersions is how many of a subject's newest versions lookUp compares itself.
	comparedVersions = 20
)

// errNoSchema is for an answer that is JSON, but not a registry's.
var errNoSchema = errors.New("its answer holds no schema")

// languages has the registry's name for each codec.
var languages = map[string]sr.SchemaType{"avro": sr.TypeAvro, "protobuf": sr.TypeProtobuf, "json-schema": sr.TypeJSON}

func (c *client) versions(ctx context.Context, subject string) ([]int, error) {
	return ask(ctx, c, func(cl *sr.Client) ([]int, error) { return cl.SubjectVersions(ctx, subject) })
}

func (c *client) exists(ctx context.Context, subject string) (bool, error) {
	versions, err := c.versions(ctx, subject)
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	return len(versions) > 0, err
}

func (c *client) version(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	return ask(ctx, c, func(cl *sr.Client) (sr.SubjectSchema, error) {
		found, err := cl.SchemaByVersion(ctx, subject, version)
		if err == nil && found.Schema.Schema == "" {
			err = errNoSchema
		}
		return found, err
	})
}

func (c *client) byID(ctx context.Context, id schemaID) (sr.Schema, error) {
	return ask(ctx, c, func(cl *sr.Client) (found sr.Schema, err error) {
		if id.number != 0 {
			found, err = cl.SchemaByID(ctx, int(id.number))
		} else {
			var named sr.SubjectSchema
			named, err = cl.SchemaByGUID(ctx, id.guid.String())
			found = named.Schema
		}
		if err == nil && found.Schema == "" {
			err = errNoSchema
		}
		return found, err
	})
}

// lookUp returns the version of a subject that is the given schema.
func (c *client) lookUp(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
	found, err := ask(ctx, c, func(cl *sr.Client) (sr.SubjectSchema, error) {
		found, err := cl.LookupSchema(ctx, subject, schema)
		if err == nil && found.ID <= 0 {
			err = errNoSchema
		}
		return found, err
	})
	if !errors.Is(err, errNotFound) {
		return found, err
	}

	// Apicurio compares the text, so it misses a schema that another tool has laid out anew.
	versions, err := c.versions(ctx, subject)
	if err != nil {
		return found, err
	}
	slices.Sort(versions)
	for _, version := range slices.Backward(versions[max(0, len(versions)-comparedVersions):]) {
		found, err := c.version(ctx, subject, version)
		if consumer.IsOutage(err) || err == nil && sameSchema(found.Schema, schema) {
			return found, err
		}
	}
	return found, errNotFound
}

// sameSchema ignores white space around a schema, and the layout of one in JSON.
func sameSchema(a, b sr.Schema) bool {
	plain := func(text string) (value any) {
		if !json.Valid([]byte(text)) {
			return strings.TrimSpace(text)
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
		return value
	}
	return a.Type == b.Type && slices.Equal(a.References, b.References) && reflect.DeepEqual(plain(a.Schema), plain(b.Schema))
}

// A finder returns the version of a subject that is the given schema. It may register it.
type finder func(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error)

// A linker puts the service's own schemas in the registry's form, in which each import is
// a version of the subject that has the import's name.
type linker struct {
	language sr.SchemaType
	find     finder
	versions map[*codec.Schema]int
}

func link(ctx context.Context, t *ownType, find finder) (sr.Schema, error) {
	return (&linker{t.language, find, make(map[*codec.Schema]int)}).link(ctx, t.Schema)
}

func (l *linker) link(ctx context.Context, own *codec.Schema) (sr.Schema, error) {
	linked := sr.Schema{Schema: own.Text, Type: l.language}
	for _, imported := range own.Imports {
		if _, met := l.versions[imported]; !met {
			l.versions[imported] = 0
			schema, err := l.link(ctx, imported)
			if err != nil {
				return linked, err
			}
			found, err := l.find(ctx, imported.Name, schema)
			if err != nil {
				return linked, fmt.Errorf("its import %s: %w", imported.Name, err)
			}
			l.versions[imported] = found.Version
		}
		if l.versions[imported] == 0 {
			return linked, fmt.Errorf("%s imports itself, which no registry can hold", imported.Name)
		}
		linked.References = append(linked.References, sr.SchemaReference{Name: imported.Name, Subject: imported.Name, Version: l.versions[imported]})
	}
	return linked, nil
}

// findOwn finds one of the service's schemas under its subject, and first its imports.
func findOwn(ctx context.Context, t *ownType, find finder) (sr.SubjectSchema, error) {
	schema, err := link(ctx, t, find)
	if err != nil {
		return sr.SubjectSchema{}, err
	}
	return find(ctx, t.subject, schema)
}

// A loader fetches what a schema from the registry imports.
type loader struct {
	client *client
	loaded map[sr.SchemaReference]*codec.Schema // nil while its own imports are being loaded
	bytes  int
}

// compile returns a schema from the registry, and its size with its imports. The error is
// an outage, errNotFound for an import, or else says why the schema cannot be used.
func (c *client) compile(ctx context.Context, with codec.Codec, schema sr.Schema) (_ codec.Compiled, size int, err error) {
	l := &loader{client: c, loaded: make(map[sr.SchemaReference]*codec.Schema)}
	whole, err := l.load(ctx, "", schema)
	if err != nil {
		return nil, 0, err
	}
	defer func() {
		if v := recover(); v != nil { // any producer can register a schema, and this may run outside a worker
			err = fmt.Errorf("its parser panicked: %v", v)
		}
	}()
	compiled, err := with.Compile(whole)
	return compiled, l.bytes, err
}

func (l *loader) load(ctx context.Context, name string, schema sr.Schema) (*codec.Schema, error) {
	whole := &codec.Schema{Name: name, Text: schema.Schema}
	l.bytes += len(schema.Schema)
	for _, reference := range schema.References {
		imported, met := l.loaded[reference]
		switch {
		case met && imported == nil:
			return nil, fmt.Errorf("its import %.200q imports itself", reference.Name)
		case met:
		case len(l.loaded) == maxImports || l.bytes > maxSchemaBytes:
			return nil, fmt.Errorf("it has more than %d imports, or more than %d MiB with them", maxImports, maxSchemaBytes>>20)
		default:
			l.loaded[reference] = nil
			found, err := l.client.version(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
			if consumer.IsOutage(err) {
				return nil, err
			}
			if err != nil {
				return nil, fmt.Errorf("its import, version %d of subject %.200q: %w", reference.Version, reference.Subject, err)
			}
			if imported, err = l.load(ctx, reference.Name, found.Schema); err != nil {
				return nil, err
			}
			l.loaded[reference] = imported
		}
		whole.Imports = append(whole.Imports, imported)
	}
	return whole, nil
}
