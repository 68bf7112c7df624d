// Package jsondoc reads a JSON file into a tree that keeps the order of its keys, the
// spelling of its numbers and the line of each value. Start with [Parse].
package jsondoc

import (
	"bytes"
	"encoding/json"
)

// Kind is the type of a JSON value. Its text suits a message: "got a string".
type Kind string

// The kinds of JSON value.
const (
	Null   Kind = "null"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "an array"
	Object Kind = "an object"
)

// Node is one value.
type Node struct {
	Kind Kind
	Line int // where the value begins, from 1
	// Text is a string's content, or a number, true, false or null as it was written.
	Text    string
	Items   []*Node
	Members []Member
}

// Member is a key of an object, with its value.
type Member struct {
	Name  string
	Line  int
	Value *Node
}

// Get returns the value of a key. It returns nil if there is none, or if n is nil.
func (n *Node) Get(name string) *Node {
	if n == nil {
		return nil
	}
	for _, m := range n.Members {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Is reports whether n is not nil and has the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// JSON returns the value on one line, without spaces.
func (n *Node) JSON() []byte {
	var b bytes.Buffer
	n.write(&b)
	return b.Bytes()
}

func (n *Node) write(b *bytes.Buffer) {
	switch n.Kind {
	case String:
		quote(b, n.Text)
	case Array:
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteByte(',')
			}
			item.write(b)
		}
		b.WriteByte(']')
	case Object:
		b.WriteByte('{')
		for i, m := range n.Members {
			if i > 0 {
				b.WriteByte(',')
			}
			quote(b, m.Name)
			b.WriteByte(':')
			m.Value.write(b)
		}
		b.WriteByte('}')
	default:
		b.WriteString(n.Text)
	}
}

func quote(b *bytes.Buffer, text string) {
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always has an encoding
	b.Truncate(b.Len() - len("\n"))
}
