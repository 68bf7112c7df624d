package asyncapi

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
)

// A place is a line of one of the document's files.
type place struct {
	file *file
	line int
}

// A node is a JSON value that knows where it was written, in YAML or in JSON. The
// methods that read a node accept nil, which stands for a value that is absent.
type node struct {
	place
	kind     jsondoc.Kind
	text     string // a string's content, or another scalar in JSON
	verbatim bool   // the lines of text are the file's, from line on
	items    []*node
	keys     []string // in their order
	values   map[string]*node

	parent *node
	name   string // its key in parent
}

func (p place) newString(text string) *node {
	return &node{place: p, kind: jsondoc.String, text: text}
}

func (p place) newObject() *node { return &node{place: p, kind: jsondoc.Object} }

func (p place) newArray(items ...*node) *node {
	return &node{place: p, kind: jsondoc.Array, items: items}
}

func (n *node) is(kind jsondoc.Kind) bool { return n != nil && n.kind == kind }

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.values[key]
}

func (n *node) members() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for i := 0; n != nil && i < len(n.keys); i++ {
			if !yield(n.keys[i], n.values[n.keys[i]]) {
				return
			}
		}
	}
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// scalar returns the text of a string, a number or a boolean, and otherwise "".
func (n *node) scalar() string {
	if n == nil || n.kind == jsondoc.Null {
		return ""
	}
	return n.text
}

// set gives an object a value. A key that it had keeps its position.
func (n *node) set(key string, value *node) {
	if n.values == nil {
		n.values = map[string]*node{}
	}
	if n.values[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.values[key] = value
}

// withFirst returns an object that has value under its first key, and then n's other members.
func (n *node) withFirst(key string, value *node) *node {
	out := n.newObject()
	out.set(key, value)
	for other, value := range n.members() {
		if other != key {
			out.set(other, value)
		}
	}
	return out
}

// A text is the content of a file that was made from the document.
type text struct {
	content []byte
	lines   []place // where each line came from
}

func (t *text) startLine(from place, indent int) {
	if len(t.lines) > 0 {
		t.content = append(t.content, '\n')
	}
	t.content = append(t.content, strings.Repeat("  ", indent)...)
	t.lines = append(t.lines, from)
}

// indented returns n as JSON, with each value on a line of its own.
func (n *node) indented() text {
	var t text
	t.startLine(n.place, 0)
	n.write(&t, 0)
	t.content = append(t.content, '\n')
	return t
}

func (n *node) write(t *text, depth int) {
	brackets, children := "[]", n.items
	switch n.kind {
	case jsondoc.Array:
	case jsondoc.Object:
		brackets = "{}"
		for _, value := range n.members() {
			children = append(children, value)
		}
	case jsondoc.String:
		t.content = append(t.content, quote(n.text)...)
		return
	default:
		t.content = append(t.content, n.text...)
		return
	}
	t.content = append(t.content, brackets[0])
	for i, child := range children {
		if i > 0 {
			t.content = append(t.content, ',')
		}
		t.startLine(child.place, depth+1)
		if n.kind == jsondoc.Object {
			t.content = append(t.content, quote(n.keys[i])+": "...)
		}
		child.write(t, depth+1)
	}
	if len(children) > 0 {
		t.startLine(n.place, depth)
	}
	t.content = append(t.content, brackets[1])
}

// MarshalJSON lets a schema be a part of a Document.
func (n *node) MarshalJSON() ([]byte, error) { return n.indented().content, nil }

func quote(s string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // every string has an encoding
	return strings.TrimSuffix(out.String(), "\n")
}
