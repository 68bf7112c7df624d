package avro

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas"
)

// file is one .avsc file, checked as far as that is possible without the others.
type file struct {
	path        string
	text        string
	root        *node
	definitions map[string]*node // by full name
	references  []*node
}

// node is a type as a file spells it.
type node struct {
	file *file
	json *jsondoc.Node
	kind avsc.Kind // empty for a reference
	// name is the full name of a definition, a reference as it is written, or else the kind.
	name      string
	namespace string  // the one around it
	children  []*node // the types of its fields, its branches, or its items or values
}

func (f *file) errorf(at *jsondoc.Node, format string, args ...any) error {
	return &schemas.Error{File: f.path, Line: at.Line, Cause: fmt.Errorf(format, args...)}
}

func (n *node) errorf(format string, args ...any) error {
	return n.file.errorf(n.json, format, args...)
}

// library reads each file once.
type library struct {
	read  func(path string) ([]byte, error)
	files map[string]*file
}

func (l *library) open(path string) (*file, error) {
	if f := l.files[path]; f != nil {
		return f, nil
	}
	text, err := l.read(path)
	if err != nil {
		return nil, err
	}
	doc, err := jsondoc.Parse(text)
	if fault, ok := errors.AsType[*jsondoc.Error](err); ok {
		return nil, &schemas.Error{File: path, Line: fault.Line, Cause: fault.Cause}
	}
	f := &file{path: path, text: strings.Trim(string(text), "\uFEFF \t\r\n"), definitions: map[string]*node{}}
	switch {
	case doc.Get("protocol") != nil && doc.Get("type") == nil:
		return nil, f.errorf(doc, `this is an Avro protocol, not a schema: save the list under "types" as a file of its own`)
	case doc.Get("$schema") != nil && doc.Get("fields") == nil, doc.Get("properties") != nil && doc.Get("name") == nil:
		return nil, f.errorf(doc, "this looks like a JSON Schema, not an Avro schema: give the file the extension .json")
	case doc.Get("schema").Is(jsondoc.String) && doc.Get("type") == nil:
		return nil, f.errorf(doc, `this looks like a registry's response: save the text of its "schema" as a file of its own`)
	}
	if f.root, err = f.readType(doc, "", 0); err != nil {
		return nil, err
	}
	l.files[path] = f
	return f, nil
}

// member returns a member that an object must have.
func (f *file) member(object *jsondoc.Node, of, key string, kind jsondoc.Kind) (*jsondoc.Node, error) {
	value := object.Get(key)
	switch {
	case value == nil:
		return nil, f.errorf(object, "%s has no %q", of, key)
	case kind != "" && value.Kind != kind:
		return nil, f.errorf(value, "the %q of %s must be %s, not %s", key, of, kind, value.Kind)
	}
	return value, nil
}

// complexKeys has the key that each complex type needs.
var complexKeys = map[avsc.Kind]string{
	avsc.Record: "fields", avsc.Enum: "symbols", avsc.Fixed: "size", avsc.Array: "items", avsc.Map: "values",
}

func (f *file) readType(json *jsondoc.Node, namespace string, depth int) (n *node, err error) {
	n = &node{file: f, json: json, name: json.Text, namespace: namespace}
	switch json.Kind {
	case jsondoc.Array:
		n.kind, n.name = avsc.Union, string(avsc.Union)
		return n, n.readBranches(depth)
	case jsondoc.Object:
		name, err := f.member(json, "this type", "type", jsondoc.String)
		if err != nil {
			return nil, err
		}
		if n.name = name.Text; n.name == "error" && json.Get("fields") != nil {
			n.name = string(avsc.Record)
		}
	case jsondoc.Null:
		return nil, n.errorf(`null is not a type: write "null", with the quotes`)
	case jsondoc.Number, jsondoc.Bool:
		return nil, n.errorf("a type is a name, an object or an array, not %s", json.Kind)
	}

	switch kind := avsc.Kind(n.name); {
	case kind.Primitive():
		n.kind = kind
		return n, n.checkAlone()
	case complexKeys[kind] == "" || json.Kind == jsondoc.String:
		f.references = append(f.references, n)
		return n, nil
	case depth >= schemas.MaxDepth:
		return nil, n.tooDeep()
	case kind.Named():
		n.kind = kind
		return n, n.readDefinition(depth + 1)
	default:
		n.kind = kind
		elem, err := f.member(json, "this "+n.name, complexKeys[kind], "")
		if err != nil {
			return nil, err
		}
		return n, n.readChild(elem, namespace, depth+1)
	}
}

func (n *node) tooDeep() error {
	return n.errorf("types are nested more than %d deep", schemas.MaxDepth)
}

func (n *node) readChild(json *jsondoc.Node, namespace string, depth int) error {
	child, err := n.file.readType(json, namespace, depth)
	n.children = append(n.children, child)
	return err
}

func (n *node) readBranches(depth int) error {
	if len(n.json.Items) == 0 {
		return n.errorf("this union has no branches, so no value fits it")
	}
	for _, branch := range n.json.Items {
		if branch.Kind == jsondoc.Array {
			return n.file.errorf(branch, "a union cannot be a branch of a union: list its branches in the outer one")
		}
		if err := n.readChild(branch, n.namespace, depth); err != nil {
			return err
		}
	}
	return nil
}

// checkAlone has the parser check a type that uses no other, so that its error gets a line.
func (n *node) checkAlone() error {
	if n.json.Kind != jsondoc.Object {
		return nil
	}
	if _, err := avsc.Parse(string(n.json.JSON())); err != nil {
		return n.errorf("%w", err)
	}
	return nil
}
