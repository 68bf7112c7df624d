package jsonschema

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// sources holds a schema and its imports by URL. It is the compiler's only way to load one.
type sources map[string]any

var errNotImported = errors.New("is not among the schema's references, and is never fetched")

// Load implements validator.URLLoader.
func (s sources) Load(address string) (any, error) {
	if tree, ok := s[address]; ok {
		return tree, nil
	}
	return nil, fmt.Errorf("%q %w", strings.TrimPrefix(address, base), errNotImported)
}

var drafts = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]|draft/2019-09|draft/2020-12)/schema#?$`)

// add files a schema under its addresses and its $id, and its imports relative to those.
func (s sources) add(schema *codec.Schema, addresses []string, parsed map[*codec.Schema]any) error {
	tree, seen := parsed[schema]
	if !seen {
		var err error
		if tree, err = jsontree.Parse([]byte(schema.Text)); err != nil {
			return err
		}
		parsed[schema] = tree
	}
	object, isObject := tree.(map[string]any)
	if _, isBool := tree.(bool); !isObject && !isBool {
		return errors.New("a JSON Schema is an object, true or false")
	}
	if draft, ok := object["$schema"].(string); ok && !drafts.MatchString(draft) {
		delete(object, "$schema")
	}
	for _, keyword := range []string{"$id", "id"} {
		if id, ok := object[keyword].(string); ok {
			addresses = append(addresses, join(addresses[0], id))
		}
	}
	for _, address := range addresses {
		if _, taken := s[address]; !taken {
			s[address] = tree
		}
	}
	if seen {
		return nil
	}
	for _, imported := range schema.Imports {
		names := []string{join(base, imported.Name)}
		for _, address := range addresses {
			if name := join(address, imported.Name); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if err := s.add(imported, names, parsed); err != nil {
			return fmt.Errorf("in the reference %q: %w", imported.Name, err)
		}
	}
	return nil
}

// join resolves a reference, and drops its fragment.
func join(address, reference string) string {
	reference, _, _ = strings.Cut(reference, "#")
	from, err := url.Parse(address)
	if err == nil {
		from, err = from.Parse(reference)
	}
	if err != nil {
		return reference
	}
	return from.String()
}

func (s sources) limit() error {
	total, counted := 0, map[uintptr]bool{}
	for _, tree := range s {
		if id := jsontree.Identity(tree); !counted[id] {
			counted[id] = true
			total += countObjects(tree)
		}
	}
	if total > MaxObjects {
		return fmt.Errorf("the schema has %d objects and booleans, and the limit is %d: split it", total, MaxObjects)
	}
	return nil
}

func countObjects(tree any) (n int) {
	switch tree := tree.(type) {
	case bool: // which is a schema too
		return 1
	case []any:
		for _, item := range tree {
			n += countObjects(item)
		}
	case map[string]any:
		n++
		for _, value := range tree {
			n += countObjects(value)
		}
	}
	return n
}

func lookUp(tree any, path []string) any {
	for _, step := range path {
		object, _ := tree.(map[string]any)
		items, _ := tree.([]any)
		tree = object[step]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			tree = items[i]
		}
	}
	return tree
}
