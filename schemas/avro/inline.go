package avro

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas"
)

// writer writes one self-contained schema, which defines each name where it is first used.
type writer struct {
	linker  *linker
	written map[string]*node
	// rivals are pairs of definitions of one name, of which the first stands for both.
	rivals [][2]*node
	moved  bool
}

func newWriter(k *linker) *writer { return &writer{linker: k, written: map[string]*node{}} }

// text returns a file's own text if that is self-contained.
func (w *writer) text(n *node) (string, error) {
	doc, err := w.write(n, "", 0)
	if err != nil {
		return "", err
	}
	if !w.moved && n == n.file.root {
		return n.file.text, nil
	}
	var out bytes.Buffer
	err = json.Indent(&out, doc.JSON(), "", "  ")
	return out.String(), err
}

func (w *writer) parse(n *node, text string) (*avsc.Type, error) {
	root, err := avsc.Parse(text)
	if err != nil {
		return nil, n.errorf("%w", err)
	}
	for _, t := range namedTypes(root) {
		if w.written[t.Name] == nil {
			return nil, n.errorf("%s is defined in a field's own object: give it an object of its own, as the field's type", t.Name)
		}
		if err := checkDefaults(w.written[t.Name], t); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func jsonString(text string) *jsondoc.Node { return &jsondoc.Node{Kind: jsondoc.String, Text: text} }

// with returns a copy of an object in which a key has a value.
func with(object *jsondoc.Node, key string, value *jsondoc.Node) *jsondoc.Node {
	members := slices.Clone(object.Members)
	if i := slices.IndexFunc(members, func(m jsondoc.Member) bool { return m.Name == key }); i >= 0 {
		members[i].Value = value
	} else {
		after := slices.IndexFunc(members, func(m jsondoc.Member) bool { return m.Name == "name" })
		members = slices.Insert(members, after+1, jsondoc.Member{Name: key, Value: value})
	}
	return &jsondoc.Node{Kind: jsondoc.Object, Members: members}
}

// write returns the JSON of a type, for a place inside the namespace.
func (w *writer) write(n *node, namespace string, depth int) (*jsondoc.Node, error) {
	switch {
	case n.kind == "":
		return w.reference(n, namespace, depth)
	case n.kind == avsc.Union:
		return w.union(n, namespace, depth)
	case n.kind.Primitive():
		return n.json, nil
	case n.kind.Named() && w.written[n.name] != nil:
		w.rival(n)
		w.moved = true
		return jsonString(n.name), nil
	case depth >= schemas.MaxDepth:
		return nil, n.tooDeep()
	case n.kind.Named():
		return w.definition(n, namespace, depth+1)
	}
	elem, err := w.write(n.children[0], namespace, depth+1)
	return with(n.json, complexKeys[n.kind], elem), err
}

func (w *writer) rival(n *node) {
	if first := w.written[n.name]; first != n {
		w.rivals = append(w.rivals, [2]*node{first, n})
	}
}

func (w *writer) reference(ref *node, namespace string, depth int) (out *jsondoc.Node, err error) {
	found := w.linker.find(ref)
	if found == nil {
		return nil, w.linker.undefined(ref)
	}
	if out = ref.json; w.written[found[0].name] == nil {
		w.moved = true
		if out, err = w.write(found[0], namespace, depth); err != nil {
			return nil, err
		}
		for _, m := range ref.json.Members { // as in {"type": "Address", "doc": "..."}
			if out.Get(m.Name) == nil && !slices.Contains([]string{"namespace", "aliases", "default", "logicalType"}, m.Name) {
				out = with(out, m.Name, m.Value)
			}
		}
	}
	for _, n := range found {
		w.rival(n)
	}
	return out, nil
}

func (w *writer) union(n *node, namespace string, depth int) (*jsondoc.Node, error) {
	out := &jsondoc.Node{Kind: jsondoc.Array}
	seen := map[string]bool{}
	for _, branch := range n.children {
		item, err := w.write(branch, namespace, depth)
		if err != nil {
			return nil, err
		}
		name := w.resolved(branch).name
		if seen[name] {
			return nil, branch.errorf("the union has two branches of the type %s, and Avro allows one", name)
		}
		seen[name], out.Items = true, append(out.Items, item)
	}
	return out, nil
}

// resolved follows a reference that has been written.
func (w *writer) resolved(n *node) *node {
	if n.kind == "" {
		n = w.linker.find(n)[0]
	}
	if n.kind.Named() {
		return w.written[n.name]
	}
	return n
}

func (w *writer) definition(n *node, namespace string, depth int) (*jsondoc.Node, error) {
	w.written[n.name] = n
	out := n.json
	if namespace != n.namespace && !strings.Contains(out.Get("name").Text, ".") {
		out = with(out, "namespace", jsonString(avsc.Namespace(n.name)))
	}
	if n.kind != avsc.Record {
		return out, nil
	}
	fields := &jsondoc.Node{Kind: jsondoc.Array}
	for i, field := range n.json.Get("fields").Items {
		fieldType, err := w.write(n.children[i], avsc.Namespace(n.name), depth)
		if err != nil {
			return nil, err
		}
		fields.Items = append(fields.Items, with(field, "type", fieldType))
	}
	return with(out, "fields", fields), nil
}
