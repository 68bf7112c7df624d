package strictjson

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// ordered is an object whose members keep the order of a struct's fields.
type ordered []member

type member struct {
	key   string
	value any
}

func sorted(object map[string]any) ordered {
	members := make(ordered, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		members = append(members, member{key, object[key]})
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
		return Append(text, sorted(tree))
	case ordered:
		text = append(text, '{')
		for i, m := range tree {
			if i > 0 {
				text = append(text, ',')
			}
			text = Append(append(appendString(text, m.key), ':'), m.value)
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
		return json.Number(exact(tree).RatString())
	case map[string]any:
		return normal(sorted(tree))
	case ordered:
		object := make(map[string]any, len(tree))
		for _, m := range tree {
			object[m.key] = normal(m.value)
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
