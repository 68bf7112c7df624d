package templates

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/specs"
)

// schemas adds the file that has the schemas' text, beside the Go types that were made from them.
func (s *selection) schemas(spec specs.Spec) {
	if spec.Schemas == nil {
		return
	}
	name := "schemas.go"
	for spec.Schemas.Go[name] != nil {
		name = "all_" + name
	}
	s.add("project/schemas/schemas.go.tmpl", path.Join(spec.SchemasDir(), name), Kgen, Template)
}

// Schema is a variable of the generated package: a schema as the registry holds it.
type Schema struct {
	Variable, Name, Text string
	Imports              []string // their variables
}

// catalog has each distinct schema that the service compiles, after those that it imports.
type catalog struct {
	schemas   []Schema
	variables map[*codec.Schema]string
}

func catalogOf(spec specs.Spec) catalog {
	c, names := catalog{variables: map[*codec.Schema]string{}}, maps.Clone(spec.Schemas.Names)
	var add func(schema *codec.Schema, name string) string
	add = func(schema *codec.Schema, name string) string {
		if variable, ok := c.variables[schema]; ok {
			return variable
		}
		entry := Schema{Name: schema.Name, Text: schema.Text}
		for _, imported := range schema.Imports {
			entry.Imports = append(entry.Imports, add(imported, imported.Name))
		}
		i := slices.IndexFunc(c.schemas, func(other Schema) bool {
			return other.Name == entry.Name && other.Text == entry.Text && slices.Equal(other.Imports, entry.Imports)
		})
		if i < 0 {
			entry.Variable = names.Take(specs.GoName(stem(name)) + "Schema")
			i, c.schemas = len(c.schemas), append(c.schemas, entry)
		}
		c.variables[schema] = c.schemas[i].Variable
		return c.variables[schema]
	}
	for _, topic := range registered(spec) {
		types := spec.Types(topic)
		for _, t := range types.Values {
			add(t.Schema, t.File)
		}
		if types.Key != nil {
			add(types.Key.Schema, types.Key.File)
		}
	}
	return c
}

// stem returns a file's name without its folder, and without a schema's extension.
func stem(name string) string {
	if name = path.Base(name); (specs.SchemaRef{File: name}).Language() != "" {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// registered returns the topics whose schemas are in the registry.
func registered(spec specs.Spec) []string {
	return slices.DeleteFunc(spec.Topics(), func(topic string) bool { return !spec.Format(topic).Codec.UsesRegistry() })
}

// RegisteredSchemas returns the variables of the generated package.
func (d Data) RegisteredSchemas() []Schema { return catalogOf(d.Spec).schemas }

// TopicFormat is one entry of the engine's Definition.Formats.
type TopicFormat struct {
	Topic, Reason, Subjects string
	Encodings               []Encoding
}

// Encoding is a codec.Encoding.
type Encoding struct {
	Field, Package string   // Value or Key, and the codec's
	Types          []string // the fields of each codec.Type
}

var strategies = map[codec.Strategy]struct{ constant, reason string }{
	codec.TopicName:       {"TopicName", "Its subject is named after the topic, so each new schema is checked against the topic's earlier ones."},
	codec.RecordName:      {"RecordName", "Each type's subject is its full name, which it shares with every topic that carries the type."},
	codec.TopicRecordName: {"TopicRecordName", "Each type has a subject of its own for this topic, so each can change by itself."},
}

// Formats returns those of the topics that use the registry.
func (d Data) Formats() (formats []TopicFormat) {
	variables, imports := catalogOf(d.Spec).variables, importsOf(d.Spec)
	encoding := func(field string, types ...specs.Type) Encoding {
		e := Encoding{Field: field, Package: strings.ReplaceAll(string(types[0].Language), "-", "")}
		for _, t := range types {
			fields := fmt.Sprintf("Name: %q, Schema: schemas.%s, Go: (*%s)(nil)", t.Name, variables[t.Schema], imports.spell(t).Base)
			if t.Event != "" {
				fields += fmt.Sprintf(", Event: %q", t.Event)
			}
			e.Types = append(e.Types, fields)
		}
		return e
	}
	for _, topic := range registered(d.Spec) {
		format, types := d.Format(topic), d.Types(topic)
		strategy := strategies[format.Subjects]
		f := TopicFormat{topic, strategy.reason, strategy.constant, []Encoding{encoding("Value", types.Values...)}}
		if types.Key != nil {
			f.Encodings = append(f.Encodings, encoding("Key", *types.Key))
		}
		formats = append(formats, f)
	}
	return formats
}

// EnvelopeModes returns the cloudevents mode in which each topic with an envelope is written.
func (d Data) EnvelopeModes() map[string]string {
	modes := map[string]string{}
	for _, topic := range d.Topics() {
		switch d.Format(topic).Envelope {
		case specs.CloudEvents:
			modes[topic] = "Binary"
		case specs.CloudEventsStructured:
			modes[topic] = "Structured"
		}
	}
	return modes
}

// SchemaRow describes a topic that has a schema, in Markdown.
type SchemaRow struct{ Topic, Codec, Files, Types string }

// SchemaRows returns one for each such topic.
func (d Data) SchemaRows() (rows []SchemaRow) {
	imports := importsOf(d.Spec)
	plain := strings.NewReplacer("`", "'", "|", `\|`)
	for _, topic := range d.Topics() {
		var files, names []string
		types := d.Types(topic)
		for _, t := range types.Values {
			files, names = append(files, plain.Replace(t.File)), append(names, imports.spell(t).Base)
		}
		if len(names) == 0 {
			continue
		}
		row := SchemaRow{topic, string(d.Format(topic).Codec), listed(slices.Compact(files)), listed(slices.Compact(names))}
		if types.Key != nil {
			row.Files += "; keys: `" + plain.Replace(types.Key.File) + "`"
			row.Types += "; keys: `" + imports.spell(*types.Key).Base + "`"
		}
		rows = append(rows, row)
	}
	return rows
}
