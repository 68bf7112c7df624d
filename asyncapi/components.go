package asyncapi

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/specs"
)

const (
	avroFormat     = "application/vnd.apache.avro;version=1.9.0"
	protobufFormat = "application/vnd.google.protobuf"
	jsonFormat     = "application/schema+json;version="
	draft07Format  = jsonFormat + "draft-07"

	componentsPointer = "/components/schemas/"
)

var (
	notInKey = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)
	// commonImport matches the files that AsyncAPI's parser of Protobuf has built in.
	commonImport = regexp.MustCompile(`^google/protobuf/(any|duration|empty|field_mask|struct|timestamp|wrappers)\.proto$`)
)

// componentKey returns a name as AsyncAPI allows it for a component.
func componentKey(name string) string {
	return cmp.Or(strings.Trim(notInKey.ReplaceAllString(name, "_"), "_."), "Message")
}

// component adds a type's schema to the document, once. It returns a reference to it, its
// format, and the type's name if the schema has others.
func (d *describer) component(t specs.Type) (ref, format, pick string) {
	r := newReader(Request{ReadFile: func(string) ([]byte, error) { return nil, fs.ErrNotExist }})
	key := d.componentNames.Take(componentKey(simpleName(t.Name)))
	var schema multiFormatSchema
	switch t.Language {
	case avro:
		schema, pick = r.describeAvro(t)
	case protobuf:
		schema, pick = r.describeProtobuf(t)
	default:
		schema, pick = r.describeJSONSchema(t, componentsPointer+key+"/schema")
	}
	if r.err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("%s cannot be put in an AsyncAPI document: %w", t.File, r.err))
		return "", "", ""
	}
	identity := t.File + "\n" + schema.Schema.text
	for _, s := range withImports(t.Schema) {
		identity += "\n" + s.Text
	}
	if known := d.components[identity]; known != "" {
		delete(d.componentNames, key)
		key = known
	} else {
		d.components[identity] = key
		d.doc.Components.Schemas.add(key, schema)
	}
	return "#" + componentsPointer + key, schema.SchemaFormat, pick
}

// withImports returns a schema, and then all that it imports, directly or not.
func withImports(root *codec.Schema) []*codec.Schema {
	all := []*codec.Schema{root}
	for i := 0; i < len(all); i++ {
		for _, imported := range all[i].Imports {
			if !slices.ContainsFunc(all[1:], func(s *codec.Schema) bool { return s.Name == imported.Name }) {
				all = append(all, imported)
			}
		}
	}
	return all
}

// The text of an Avro or JSON Schema has the files that it refers to inside it.

func (r *reader) describeAvro(t specs.Type) (_ multiFormatSchema, pick string) {
	root := r.parse(t.File, []byte(t.Schema.Text)).root
	return multiFormatSchema{SchemaFormat: avroFormat, Schema: root}, unless(t.Name, avroName(root, ""))
}

func (r *reader) describeJSONSchema(t specs.Type, pointer string) (_ multiFormatSchema, pick string) {
	root := r.parse(t.File, []byte(t.Schema.Text)).root
	if root == nil {
		return multiFormatSchema{}, ""
	}
	copied, dialect := r.bundle(root, pointer, false)
	if r.hasTitledBranches(root) {
		pick = t.Name
	} else if copied.is(jsondoc.Object) {
		copied = copied.withFirst("title", copied.newString(t.Name))
	}
	return multiFormatSchema{SchemaFormat: jsonFormat + cmp.Or(versionOf(dialect.scalar()), "draft-07"), Schema: copied}, pick
}

// describeProtobuf states a version only for a schema that AsyncAPI's tools can read.
// They take the version to promise one file, with no imports, whose root is the payload.
func (r *reader) describeProtobuf(t specs.Type) (schema multiFormatSchema, pick string) {
	schema = multiFormatSchema{SchemaFormat: protobufFormat, Schema: place{&file{path: t.File}, 1}.newString(t.Schema.Text)}
	for _, imported := range withImports(t.Schema)[1:] {
		schema.Extension.Imports.add(imported.Name, imported.Text)
	}
	o := r.outline(schema.Schema)
	i := slices.IndexFunc(o.messages, func(m protoMessage) bool { return m.name == t.Name })
	if i < 0 || o.edition == "" || o.messages[i].used || o.messages[i].nests && o.messages[i].recursive {
		return schema, t.Name
	}
	for _, statement := range o.imports {
		if !commonImport.MatchString(statement.Name.AsString()) {
			return schema, t.Name
		}
	}
	if m := o.messages[i]; !m.marked && (len(o.messages) > 1 || m.nests) {
		before := strings.TrimRight(t.Schema.Text[:m.start.Offset], " \t")
		if before != "" && !strings.HasSuffix(before, "\n") {
			return schema, t.Name
		}
		schema.Schema.text = before + "// " + rootMark + "\n" + t.Schema.Text[len(before):]
	}
	schema.SchemaFormat += ";version=" + o.edition
	return schema, t.Name
}
