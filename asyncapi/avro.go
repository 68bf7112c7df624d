package asyncapi

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
)

// An inliner copies an Avro schema so that it stands alone. Avro defines a named type
// once, where it is first used, and from there on uses its name.
type inliner struct {
	*reader
	defined map[string]*node // by full name
}

// avroName returns the full name of the type that n defines, or "".
func avroName(n *node, namespace string) string {
	switch n.get("type").scalar() {
	case "record", "error", "enum", "fixed":
	default:
		return ""
	}
	if own := n.get("namespace"); own != nil {
		namespace = own.scalar()
	}
	return qualified(n.get("name").scalar(), namespace)
}

func qualified(name, namespace string) string {
	if name == "" || namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// simpleName returns a full name without its namespace or package.
func simpleName(full string) string { return full[strings.LastIndex(full, ".")+1:] }

func (in *inliner) copyType(written *node, namespace string, depth int) *node {
	n := in.follow(written)
	if n == nil || !in.spend(n.place, len(n.text)+4*depth, depth) {
		return written.newString("null") // which YAML lets one write without quotes
	}
	if n.get("schemaFormat") != nil && n.get("schema") != nil {
		return in.copyType(n.get("schema"), namespace, depth+1)
	}
	if n.is(jsondoc.Array) {
		union := n.newArray()
		for _, branch := range n.items {
			union.items = append(union.items, in.copyType(branch, namespace, depth+1))
		}
		return union
	}
	if !n.is(jsondoc.Object) {
		return n
	}
	if name := avroName(n, namespace); name != "" {
		// Two definitions that differ are both kept, for the Avro parser to refuse.
		if first := in.defined[name]; first == n || first != nil && bytes.Equal(in.copyData(first).indented().content, in.copyData(n).indented().content) {
			return written.newString(name)
		}
		in.defined[name], namespace = n, strings.TrimSuffix(strings.TrimSuffix(name, simpleName(name)), ".")
	}
	return in.copyMembers(n, namespace, depth)
}

// copyMembers copies a complex type, or a field.
func (in *inliner) copyMembers(n *node, namespace string, depth int) *node {
	out := n.newObject()
	for key, value := range n.members() {
		switch {
		case key == "type" || key == "items" || key == "values":
			out.set(key, in.copyType(value, namespace, depth+1))
		case key == "fields" && value.is(jsondoc.Array):
			fields := value.newArray()
			for _, written := range value.items {
				if field := in.object(written); field != nil {
					fields.items = append(fields.items, in.copyMembers(field, namespace, depth+1))
				}
			}
			out.set(key, fields)
		default:
			out.set(key, in.copyData(value))
		}
	}
	return out
}

func (r *reader) extractAvro(p payload, name string) *schemaFile {
	in := inliner{reader: r, defined: map[string]*node{}}
	copied := in.copyType(p.schema, "", 0)
	full := avroName(copied, "")
	return &schemaFile{text: r.textOf(copied), base: cmp.Or(simpleName(full), p.schemaName, name), extension: ".avsc", typeName: cmp.Or(p.pick, full)}
}

var (
	plainAvroName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	dottedAvroName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	avroPrimitives = strings.Fields("null boolean int long float double bytes string")
)

// simplifyAvro divides each full name in a schema into a name and a namespace, which means
// the same. It reports whether AsyncAPI's definition of Avro then allows the schema.
func simplifyAvro(n *node) bool {
	switch kind := n.get("type").scalar(); {
	case n.is(jsondoc.String):
		return dottedAvroName.MatchString(n.text)
	case n.is(jsondoc.Array):
		return len(n.items) > 0 && every(n.items, simplifyAvro)
	case kind == "array":
		return hasPlainNames(n) && simplifyAvro(n.get("items"))
	case kind == "map":
		return hasPlainNames(n) && simplifyAvro(n.get("values"))
	case kind != "record" && kind != "enum" && kind != "fixed":
		return slices.Contains(avroPrimitives, kind)
	}
	full := n.get("name").scalar()
	if dot := strings.LastIndex(full, "."); dot >= 0 {
		n.set("name", n.newString(full[dot+1:]))
		n.set("namespace", n.newString(full[:dot]))
	}
	return hasPlainNames(n) && every(n.get("fields").elements(), func(field *node) bool {
		order := field.get("order")
		return hasPlainNames(field) && (order == nil || slices.Contains([]string{"ascending", "descending", "ignore"}, order.scalar())) && simplifyAvro(field.get("type"))
	})
}

// hasPlainNames checks the attributes of a type or a field.
func hasPlainNames(n *node) bool {
	for key, value := range n.members() {
		plain := func(name *node) bool { return plainAvroName.MatchString(name.text) }
		switch {
		case key == "name" && !plain(value),
			key == "namespace" && (!value.is(jsondoc.String) || value.text != "" && !dottedAvroName.MatchString(value.text)),
			key == "doc" && !value.is(jsondoc.String),
			(key == "aliases" || key == "symbols") && (!value.is(jsondoc.Array) || !every(value.items, plain)):
			return false
		}
	}
	return true
}

func every(nodes []*node, test func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !test(n) })
}
