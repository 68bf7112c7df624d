package yamldoc

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
)

// VersionKey is the key under which a document states its format's version.
const VersionKey = "version"

const nullTag = "!!null"

// Pairs yields the keys and values of a mapping.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// Text returns a scalar as it was written, so that no and 010 stay strings.
func Text(n *yaml.Node) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", errors.New("expected a single value")
	case n.Tag == nullTag:
		return "", errors.New("has no value: give one, or remove the line")
	}
	return n.Value, nil
}

// CheckVersion refuses a document of a format later than newest. Call it
// before reading anything else, since a later format has keys of its own. A
// document that states no version is of the first.
func CheckVersion(root *yaml.Node, newest int) error {
	for key, value := range Pairs(root) {
		if _, ok := spelling.Match(key.Value, []string{VersionKey}); !ok {
			continue
		}
		version, err := strconv.Atoi(strings.TrimSpace(value.Value))
		if err != nil || version < 1 {
			return At(value, fmt.Errorf("version %s is not a format's number: use %d", spelling.Quote(value.Value), newest))
		}
		if version > newest {
			return At(value, fmt.Errorf("format version %d is newer than this kgen reads (%d): upgrade kgen", version, newest))
		}
	}
	return nil
}

// Decode fills the struct that out points to from n, which is in the named file. Keys
// match fields whatever their case and separators, and one that matches none is an error.
func Decode(file string, n *yaml.Node, out any) error {
	if err := respell(n, reflect.TypeOf(out).Elem()); err != nil {
		return err
	}
	err := n.Decode(out)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(mismatch.Errors[0])
	} else if err == nil {
		setPlaces(file, n, reflect.ValueOf(out).Elem())
	}
	return err
}

// respell gives each key under n the spelling of its field in t, and refuses a value
// of the wrong shape in words that need no knowledge of t.
func respell(n *yaml.Node, t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case n.Tag == nullTag && (kind != reflect.String || n.Value == ""):
	case kind == reflect.Slice:
		return respellList(n, t.Elem())
	case kind == reflect.Struct:
		return respellMapping(n, t)
	case kind == reflect.Bool:
		value, ok := switches[strings.ToLower(strings.TrimSpace(n.Value))]
		if !ok {
			return At(n, errors.New("expected true or false"))
		}
		n.Value, n.Tag, n.Style = strconv.FormatBool(value), "!!bool", 0
	case kind == reflect.String && n.Kind != yaml.ScalarNode:
		return At(n, errors.New("expected a single value: put it in quotes if it starts with { or [, or has a colon and a space"))
	case kind == reflect.String:
		n.Tag = "!!str" // as it was written, even if that is null
	}
	return nil
}

var switches = map[string]bool{"true": true, "yes": true, "y": true, "on": true, "false": false, "no": false, "n": false, "off": false}

func respellList(n *yaml.Node, item reflect.Type) error {
	if n.Kind != yaml.SequenceNode {
		return At(n, errors.New("expected a list: start each entry with a dash, or put them all in [ ]"))
	}
	for _, child := range n.Content {
		if err := respell(child, item); err != nil {
			return err
		}
	}
	n.Content = slices.DeleteFunc(n.Content, func(child *yaml.Node) bool { return child.Tag == nullTag })
	return nil
}

func respellMapping(n *yaml.Node, t reflect.Type) error {
	names, byName := fields(t)
	if n.Kind != yaml.MappingNode {
		return At(n, fmt.Errorf(`expected "key: value" lines, with keys among %s`, spelling.List(names, "and")))
	}
	for key, value := range Pairs(n) {
		name, ok := spelling.Match(key.Value, names)
		if !ok {
			return At(key, spelling.Unknown("key", key.Value, names))
		}
		if key.Value = name; name == VersionKey { // CheckVersion took it with or without quotes
			value.Value, value.Tag, value.Style = strings.TrimSpace(value.Value), "!!int", 0
		}
		if err := respell(value, byName[name].Type); err != nil {
			return err
		}
	}
	return nil
}

func fields(t reflect.Type) (names []string, byName map[string]reflect.StructField) {
	byName = map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names = append(names, name)
			byName[name] = field
		}
	}
	return names, byName
}
