package yamldoc

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
)

// A Place is where a mapping was written. Decode fills a struct's field of this type
// and name, so that a later check can give the line of what it refuses.
type Place struct {
	file    string
	mapping *yaml.Node
}

// At adds the line of key to err, or the mapping's own if it lacks the key. It returns
// nil if err is.
func (p Place) At(key string, err error) error {
	if err == nil || p.mapping == nil {
		return err
	}
	return At(p.node(key), err)
}

// InFile is At for a caller that does not name the file itself.
func (p Place) InFile(key string, err error) error {
	if err == nil || p.mapping == nil {
		return err
	}
	return fmt.Errorf("%s: %w", p.file, p.At(key, err))
}

// Where names the file and the line of key, as in "policy.yaml, line 7".
func (p Place) Where(key string) string { return fmt.Sprintf("%s, line %d", p.file, p.node(key).Line) }

// Of returns the place of the mapping under key.
func (p Place) Of(key string) Place {
	for name, value := range Pairs(p.mapping) {
		if name.Value == key {
			return Place{p.file, value}
		}
	}
	return p
}

func (p Place) node(key string) *yaml.Node {
	for name := range Pairs(p.mapping) {
		if _, ok := spelling.Match(name.Value, []string{key}); ok {
			return name
		}
	}
	return p.mapping
}

// setPlaces fills each Place in v, which was decoded from n.
func setPlaces(file string, n *yaml.Node, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			setPlaces(file, item, v.Index(i))
		}
	case v.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		if field := v.FieldByName("Place"); field.IsValid() {
			field.Set(reflect.ValueOf(Place{file, n}))
		}
		_, byName := fields(v.Type())
		for key, value := range Pairs(n) {
			setPlaces(file, value, v.FieldByIndex(byName[key.Value].Index))
		}
	}
}
