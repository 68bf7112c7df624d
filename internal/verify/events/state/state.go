// Package state describes what a service has left in its tables, Redis keys and topics, and
// compares that between runs. It does no I/O.
package state

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Kind is a kind of place for a handler's effects.
type Kind string

// The kinds.
const (
	Table   Kind = "table"
	Redis   Kind = "Redis key"
	Output  Kind = "output"
	Letters Kind = "dead letters of"
)

// Part is a table, the Redis keys of one pattern, an output, or an input's dead letters.
type Part struct {
	Kind Kind
	Name string
}

func (p Part) String() string { return string(p.Kind) + " " + p.Name }

// IsTopic reports whether the part only ever gains items.
func (p Part) IsTopic() bool { return p.Kind == Output || p.Kind == Letters }

// The fields of an output on which its readers depend, and which are never ignored.
const (
	ID  = "id"
	Key = "key"
)

// Item is a row, an element of a Redis key, or a record.
type Item []Field

// Field is a column, or a scalar inside the JSON that a column or a record holds.
type Field struct {
	// Path is where it is, such as value.lines[2].price, and Name is Path without indexes.
	Path, Name string
	Value      string
}

// With returns the item with one more field, or with one for each scalar in a value that is JSON.
func (item Item) With(name string, value any) Item {
	text := textOf(value)
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsAny(trimmed[:1], "{[") && json.Valid([]byte(text)) {
		return item.withJSON(name, name, json.RawMessage(trimmed))
	}
	return item.WithText(name, value)
}

// WithText returns the item with one more field.
func (item Item) WithText(name string, value any) Item {
	return append(item, Field{name, name, textOf(value)})
}

func (item Item) withJSON(path, name string, value json.RawMessage) Item {
	var (
		object map[string]json.RawMessage
		array  []json.RawMessage
		text   = string(value)
	)
	switch value[0] { // it is valid, so none of these fails
	case '{':
		_ = json.Unmarshal(value, &object)
	case '[':
		_ = json.Unmarshal(value, &array)
	case '"':
		_ = json.Unmarshal(value, &text)
	}
	if len(object)+len(array) == 0 {
		return append(item, Field{path, name, text})
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		item = item.withJSON(path+"."+key, name+"."+key, object[key])
	}
	for i, element := range array {
		item = item.withJSON(fmt.Sprintf("%s[%d]", path, i), name, element)
	}
	return item
}

func textOf(value any) string {
	const uuidBytes = 16
	switch value := value.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		return textOf([]byte(value))
	case []byte:
		switch {
		case value == nil:
			return "NULL"
		case utf8.Valid(value) && !bytes.ContainsRune(value, 0):
			return string(value)
		case len(value) == uuidBytes:
			return hex.EncodeToString(value)
		}
		return fmt.Sprintf("%+q", value)
	}
	return fmt.Sprint(value)
}

// Get returns the value at a path, or "".
func (item Item) Get(path string) string {
	if i := slices.IndexFunc(item, func(f Field) bool { return f.Path == path }); i >= 0 {
		return item[i].Value
	}
	return ""
}

// Describe shows an item in a line. If it has many fields, those that differ from other's
// come first, after the one that usually names it.
func (item Item) Describe(other Item) string {
	const maxFields = 8
	shown := slices.Clone(item)
	if len(shown) > maxFields {
		same := func(f Field) int { return slices.Index([]bool{false, true}, slices.Contains(other, f)) }
		slices.SortStableFunc(shown[1:], func(a, b Field) int { return same(a) - same(b) })
	}
	var words []string
	for _, f := range shown[:min(len(shown), maxFields)] {
		value := f.Value
		if quoted := strconv.Quote(value); value == "" || strings.Contains(value, " ") || len(quoted) != len(value)+2 {
			value = quoted
		}
		if utf8.RuneCountInString(value) > 80 {
			value = fmt.Sprintf("%.77s...", value)
		}
		words = append(words, f.Path+"="+value)
	}
	if len(item) > maxFields {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}

// State has all the items of each table and Redis key at the end of a step, and those that
// each topic has gained in that step.
type State map[Part][]Item

// Steps are the states of one run.
type Steps []State

// Span returns what a part holds after the step last or, for a topic, what it has gained
// from the step first to that one.
func (s Steps) Span(p Part, first, last int) (items []Item) {
	if !p.IsTopic() {
		return s[last][p]
	}
	for _, state := range s[first : last+1] {
		items = append(items, state[p]...)
	}
	return items
}

// Final is Span for the whole run.
func (s Steps) Final(p Part) []Item { return s.Span(p, 0, len(s)-1) }

// Parts lists those of any of the runs. Dead letters come first, as one explains what else
// is missing.
func Parts(runs ...Steps) []Part {
	seen := make(map[Part]bool)
	for _, state := range slices.Concat(runs...) {
		for p := range state {
			seen[p] = true
		}
	}
	order := []Kind{Letters, Table, Redis, Output}
	return slices.SortedFunc(maps.Keys(seen), func(a, b Part) int {
		if a.Kind != b.Kind {
			return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
		}
		return strings.Compare(a.Name, b.Name)
	})
}

// Append adds a state. To save memory, it shares with the last one what has not changed.
func (s Steps) Append(next State) Steps {
	if len(s) == 0 {
		return Steps{next}
	}
	for p, items := range next {
		before := s[len(s)-1][p]
		if slices.EqualFunc(items, before, slices.Equal) {
			next[p] = before
			continue
		}
		known := make(map[string]Item, len(before))
		for _, item := range before {
			known[fmt.Sprintf("%q", item)] = item
		}
		for i, item := range items {
			if same, ok := known[fmt.Sprintf("%q", item)]; ok {
				items[i] = same
			}
		}
	}
	return append(s, next)
}
