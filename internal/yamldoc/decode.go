package yamldoc

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
)

// VersionKey is the key under which a document states its format's version.
const VersionKey = "version"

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
	case n.Tag == "!!null":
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

// Decode fills the struct that out points to from n. Keys match fields
// whatever their case and separators, and one that matches none is an error.
func Decode(n *yaml.Node, out any) error {
	if err := respell(n, reflect.TypeOf(out).Elem()); err != nil {
		return err
	}
	err := n.Decode(out)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(mismatch.Errors[0])
	}
	return err
}

// respell gives each key under n the spelling of its field in t.
func respell(n *yaml.Node, t reflect.Type) error {
	switch {
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if err := respell(item, t.Elem()); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		names, types := fields(t)
		for key, value := range Pairs(n) {
			name, ok := spelling.Match(key.Value, names)
			if !ok {
				return At(key, spelling.Unknown("key", key.Value, names))
			}
			if key.Value = name; name == VersionKey { // CheckVersion took it with or without quotes
				value.Value, value.Tag, value.Style = strings.TrimSpace(value.Value), "!!int", 0
			}
			if err := respell(value, types[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func fields(t reflect.Type) (names []string, types map[string]reflect.Type) {
	types = map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names = append(names, name)
			types[name] = field.Type
		}
	}
	return names, types
}
