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

// AsyncAPI's tools check a schema whose format has a version, by rules that are narrower than
// its language's. One that would fail them is given as text, in a format without a version.
const (
	avroFormat     = "application/vnd.apache.avro"
	protobufFormat = "application/vnd.google.protobuf"
	jsonFormat     = "application/schema+json"
	draft07Format  = jsonFormat + ";version=draft-07"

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
	if root == nil {
		return multiFormatSchema{}, ""
	}
	pick = unless(t.Name, avroName(root, ""))
	if hasRef(root) || !simplifyAvro(root) {
		return asText(avroFormat, r.parse(t.File, []byte(t.Schema.Text)).root), pick
	}
	return multiFormatSchema{SchemaFormat: avroFormat + ";version=1.9.0", Schema: root}, pick
}

func asText(format string, schema *node) multiFormatSchema {
	return multiFormatSchema{SchemaFormat: format, Schema: schema.newString(string(schema.indented().content))}
}

func (r *reader) describeJSONSchema(t specs.Type, pointer string) (_ multiFormatSchema, pick string) {
	root := r.parse(t.File, []byte(t.Schema.Text)).root
	if root == nil {
		return multiFormatSchema{}, ""
	}
	b := r.bundle(root, pointer, false)
	if b.refInData {
		b = r.bundle(root, "", false)
	}
	if r.hasTitledBranches(root) {
		pick = t.Name
	} else if b.root.is(jsondoc.Object) {
		b.root = b.root.withFirst("title", root.newString(t.Name))
	}
	if b.refInData { // which the tools would follow
		return asText(jsonFormat, b.root.withFirst("$schema", cmp.Or(b.dialect, root.newString(draft07)))), pick
	}
	return multiFormatSchema{SchemaFormat: jsonFormat + ";version=" + cmp.Or(versionOf(b.dialect.scalar()), "draft-07"), Schema: b.root}, pick
}

// describeProtobuf states a version only for one file, with no imports, whose root is the payload.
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
