package asyncapi

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas"
)

// draft07 is the version of JSON Schema that AsyncAPI's own schemas extend.
const draft07 = "http://json-schema.org/draft-07/schema#"

// The keywords that hold a schema or a list of them, and those that hold schemas by name.
// Any other holds data, in which $ref means nothing.
var (
	schemaKeywords = strings.Fields(`items prefixItems additionalItems unevaluatedItems contains additionalProperties
		unevaluatedProperties propertyNames allOf anyOf oneOf not if then else contentSchema`)
	namingKeywords = strings.Fields(`properties patternProperties dependencies dependentSchemas definitions $defs`)
)

// A bundle is a JSON Schema that is being copied, with all that it refers to.
type bundle struct {
	*reader
	root      *node // of the copy
	refInData bool  // a const, an enum or a default has the key $ref

	pointers map[*node]string // where each schema is in the copy
	refs     []*node          // those of the original that are not yet pointed anew
	copies   map[*node]*node  // of each reference
	dialect  *node            // the first $schema
	openAPI  bool
}

// bundle returns a copy of a schema that refers only to parts of itself. Base is the
// JSON pointer of the place that the copy will have in its file.
func (r *reader) bundle(root *node, base string, openAPI bool) *bundle {
	b := &bundle{reader: r, pointers: map[*node]string{}, copies: map[*node]*node{}, openAPI: openAPI}
	b.noteDialect(root.file.root.get("$schema"))
	copied := b.copySchema(root, base)
	section := "definitions"
	if copied.get("$defs") != nil {
		section = "$defs"
	}
	names := schemas.Names{}
	for name := range copied.get(section).members() {
		names[name] = true
	}
	for i := 0; i < len(b.refs) && r.err == nil; i++ {
		ref := b.refs[i]
		target := r.target(ref)
		if r.follow(target) == nil {
			r.fail(ref.place, "the reference %q points at null: point it at a schema", clip(ref.text))
			break
		}
		if _, known := b.pointers[target]; !known {
			if !copied.get(section).is(jsondoc.Object) {
				copied.set(section, ref.newObject())
			}
			b.noteDialect(target.file.root.get("$schema"))
			name := names.Take(cmp.Or(target.name, target.fileName(), "schema"))
			copied.get(section).set(name, b.copySchema(target, base+"/"+section+"/"+pointerToken(name)))
		}
		b.copies[ref].text = "#" + b.pointers[target]
	}
	b.root = copied
	return b
}

func pointerToken(key string) string { return url.PathEscape(escapeToken.Replace(key)) }

// fileName returns the name of the file that is n, without its extensions, or "" if n is only a part.
func (n *node) fileName() string {
	if n.parent != nil || n.file.embedded {
		return ""
	}
	name := filepath.Base(n.file.path)
	return strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".schema")
}

func (b *bundle) copySchema(n *node, pointer string) *node {
	if _, known := b.pointers[n]; !known {
		b.pointers[n] = pointer
	}
	if format := n.get("schemaFormat"); format.is(jsondoc.String) && n.get("schema") != nil {
		if language, _ := languageOf(format.text); language != jsonSchema {
			b.fail(n.place, "a JSON Schema refers to this schema, which is in another language: write the whole payload in one")
		}
		n = n.get("schema")
		b.pointers[n] = pointer
	}
	if !b.spend(n.place, len(pointer), 0) || !n.is(jsondoc.Object) {
		return b.copyData(n)
	}
	out := n.newObject()
	for key, value := range n.members() {
		below := pointer + "/" + pointerToken(key)
		switch {
		case key == "$ref" && value.is(jsondoc.Null):
			b.object(n) // which names the cause
		case key == "$ref" && value.is(jsondoc.String):
			b.refs, b.copies[value] = append(b.refs, value), value.newString("")
			out.set(key, b.copies[value])
		case key == "$schema":
			b.noteDialect(value)
		case key == "$id", key == "id", key == "$anchor": // they would change what the new references mean
		case slices.Contains(schemaKeywords, key):
			out.set(key, b.copySchemas(value, below))
		case slices.Contains(namingKeywords, key) && value.is(jsondoc.Object):
			named := value.newObject()
			for name, schema := range value.members() {
				named.set(name, b.copySchemas(schema, below+"/"+pointerToken(name)))
			}
			out.set(key, named)
		case key == "const" || key == "enum" || key == "default":
			b.refInData = b.refInData || hasRef(value)
			out.set(key, b.copyData(value))
		case !hasRef(value): // or else it would lead nowhere, and no validator reads this keyword
			out.set(key, b.copyData(value))
		}
	}
	return b.translate(out)
}

// copySchemas copies a schema, or a list of them.
func (b *bundle) copySchemas(n *node, pointer string) *node {
	if !n.is(jsondoc.Array) {
		return b.copySchema(n, pointer)
	}
	out := n.newArray()
	for i, item := range n.items {
		out.items = append(out.items, b.copySchema(item, pointer+"/"+strconv.Itoa(i)))
	}
	return out
}

// copyData counts a value towards the limit on expansion. It is shared, since nothing changes it.
func (r *reader) copyData(n *node) *node {
	if r.spend(n.place, len(n.name)+len(n.text), 0) {
		for _, item := range n.items {
			r.copyData(item)
		}
		for _, value := range n.members() {
			r.copyData(value)
		}
	}
	return n
}

func hasRef(n *node) bool {
	for _, value := range n.members() {
		if hasRef(value) {
			return true
		}
	}
	return refOf(n) != nil || slices.ContainsFunc(n.items, hasRef)
}

func (b *bundle) noteDialect(dialect *node) {
	// A document's own $schema is that of AsyncAPI, for an editor.
	if dialect == nil || dialect.parent.get("asyncapi") != nil {
		return
	}
	b.dialect = cmp.Or(b.dialect, dialect)
	if versionOf(dialect.scalar()) != versionOf(b.dialect.scalar()) {
		b.fail(dialect.place, "one payload mixes the JSON Schema versions %q and %q, whose keywords differ: give all its parts the same $schema", clip(b.dialect.scalar()), clip(dialect.scalar()))
	}
}

// versionOf returns draft-07, 2020-12 or the like for a $schema.
func versionOf(dialect string) string {
	_, version, _ := strings.Cut(strings.TrimSuffix(dialect, "#"), "json-schema.org/")
	return strings.TrimPrefix(strings.TrimSuffix(version, "/schema"), "draft/")
}

// translate says in JSON Schema what a schema says in OpenAPI's words. Many documents
// use nullable without naming that format.
func (b *bundle) translate(schema *node) *node {
	isTrue := func(n *node) bool { return n.is(jsondoc.Bool) && n.text == "true" }
	if kind := schema.get("type"); kind.is(jsondoc.Array) && slices.ContainsFunc(kind.items, func(n *node) bool { return n.is(jsondoc.Null) }) {
		schema.set("type", nullAsName(kind))
	} else if kind.is(jsondoc.String) && kind.text != "null" && isTrue(schema.get("nullable")) && b.dialect == nil {
		schema.set("type", kind.newArray(kind, kind.newString("null")))
		if enum := schema.get("enum"); enum.is(jsondoc.Array) && !b.openAPI && !slices.ContainsFunc(enum.items, func(n *node) bool { return n.is(jsondoc.Null) }) {
			schema.set("enum", enum.newArray(append(slices.Clip(enum.items), &node{place: enum.place, kind: jsondoc.Null, text: "null"})...))
		}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		switch flag := schema.get(exclusive); {
		case !b.openAPI || !flag.is(jsondoc.Bool):
		case isTrue(flag) && schema.get(bound) != nil:
			schema.set(exclusive, schema.get(bound))
		default:
			schema.keys = slices.DeleteFunc(schema.keys, func(key string) bool { return key == exclusive })
			delete(schema.values, exclusive)
		}
	}
	return schema
}

// nullAsName returns a list of types in which YAML's null, written without quotes, is the type "null".
func nullAsName(types *node) *node {
	out := types.newArray()
	for _, item := range types.items {
		if item.is(jsondoc.Null) {
			item = item.newString("null")
		}
		out.items = append(out.items, item)
	}
	return out
}

func (r *reader) hasTitledBranches(schema *node) bool {
	for _, part := range r.parts([]*node{schema}) {
		if branches := r.list(cmp.Or(part.get("oneOf"), part.get("anyOf"))); len(branches) > 0 {
			return !slices.ContainsFunc(branches, func(branch *node) bool { return r.follow(branch).get("title") == nil })
		}
	}
	return false
}

// extractJSONSchema returns a payload as a file that stands alone, and has a title.
func (r *reader) extractJSONSchema(p payload, name string) *schemaFile {
	b := r.bundle(p.schema, "", p.openAPI)
	copied := b.root
	if !copied.is(jsondoc.Object) && copied.scalar() != "true" {
		r.fail(p.schema.place, "expected a schema here, and found %s", p.schema.kind)
	}
	name = cmp.Or(copied.get("title").scalar(), p.schemaName, name)
	out := copied.withFirst("title", copied.newString(name)).withFirst("$schema", cmp.Or(b.dialect, copied.newString(cmp.Or(p.dialect, draft07))))
	if p.pick == "" && r.hasTitledBranches(p.schema) {
		// Without another keyword, each branch would be an event type, which nothing in a record names.
		out.set("$comment", copied.newString("minProperties makes this one type. Without it, each branch is an event type of its own."))
		out.set("minProperties", cmp.Or(out.get("minProperties"), &node{place: copied.place, kind: jsondoc.Number, text: "0"}))
	}
	return &schemaFile{text: r.textOf(out), base: name, extension: ".json", typeName: p.pick}
}
