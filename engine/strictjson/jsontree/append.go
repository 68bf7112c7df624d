package jsontree

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Ordered is an object whose members keep their order.
type Ordered []Member

// Member is a key with its value.
type Member struct {
	Key   string
	Value any
}

// Sorted returns an object's members in the order of their keys.
func Sorted(object map[string]any) Ordered {
	members := make(Ordered, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		members = append(members, Member{Key: key, Value: object[key]})
	}
	return members
}

// Append writes a tree from [Parse] on one line, with its keys in order.
func Append(text []byte, tree any) []byte {
	switch tree := tree.(type) {
	case bool:
		return strconv.AppendBool(text, tree)
	case json.Number:
		return append(text, tree...)
	case string:
		return appendString(text, tree)
	case map[string]any:
		return Append(text, Sorted(tree))
	case Ordered:
		text = append(text, '{')
		for i, m := range tree {
			if i > 0 {
				text = append(text, ',')
			}
			text = Append(append(appendString(text, m.Key), ':'), m.Value)
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for i, item := range tree {
			if i > 0 {
				text = append(text, ',')
			}
			text = Append(text, item)
		}
		return append(text, ']')
	}
	return append(text, "null"...)
}

func appendString(text []byte, s string) []byte {
	text = append(text, '"')
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			text = append(text, '\\', c)
		case c == '\n':
			text = append(text, `\n`...)
		case c < ' ':
			text = fmt.Appendf(text, `\u%04x`, c)
		default:
			text = append(text, c)
		}
	}
	return append(text, '"')
}

// Canonical returns a text that two trees share if JSON Schema calls them equal, as it
// does 1 and 1.0.
func Canonical(tree any) string { return string(Append(nil, normal(tree))) }

func normal(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		return json.Number(Exact(tree).RatString())
	case map[string]any:
		return normal(Sorted(tree))
	case Ordered:
		object := make(map[string]any, len(tree))
		for _, m := range tree {
			object[m.Key] = normal(m.Value)
		}
		return object
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = normal(item)
		}
		return items
	}
	return tree
}
