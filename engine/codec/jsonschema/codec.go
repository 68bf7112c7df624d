// Package jsonschema is the codec for JSON that has a JSON Schema in a registry, of any
// draft from 4 to 2020-12. It never loads a file or a URL. Start with [Codec].
package jsonschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// Codec validates every value that it writes or reads. A type's name is its title, and a
// schema without one goes by any name.
var Codec codec.Codec = language{}

var errLanguage = errors.New("the writer's schema is not a JSON Schema")

type language struct{}

func (language) Name() string { return "json-schema" }

func (language) Compile(schema *codec.Schema) (codec.Compiled, error) {
	d, err := Load(schema)
	if d == nil || errors.Is(err, errNotImported) {
		return nil, err
	}
	c := &compiled{Document: d, text: schema.Text}
	if err != nil {
		// Registries accept schemas that their metaschema does not. The records of such a
		// writer can still be read, since only the reader's schema judges them.
		c.invalid = fmt.Errorf("the schema is not valid: %w", err)
		c.title, _ = lookUp(d.sources[base], []string{"title"}).(string)
		return c, nil
	}
	c.title = d.Title(d.Root)
	for _, s := range d.all {
		c.hasDefaults = c.hasDefaults || s.Default != nil
	}
	return c, nil
}

type compiled struct {
	*Document
	text, title string
	hasDefaults bool
	invalid     error // set for a schema that is of use only as a writer's
}

// TypeOf returns an empty name for a schema without a title.
func (c *compiled) TypeOf(payload []byte) (string, error) {
	if c.Branches == nil {
		return c.title, nil
	}
	tree, err := jsontree.Parse(payload)
	if err != nil {
		return "", err
	}
	branch, err := c.branchOf(tree)
	return c.Title(branch), err
}

// branchOf returns the branch that a value belongs to. Of an anyOf's valid branches, that
// is the first of those that declare the most of its properties.
func (c *compiled) branchOf(tree any) (best *Schema, _ error) {
	if err := c.Check(c.Root, tree); err != nil {
		return nil, err
	}
	object, _ := tree.(map[string]any)
	most := -1
	for _, branch := range c.Branches {
		if c.Check(branch, tree) != nil {
			continue
		}
		declared, parts := 0, view{sure: Flatten(branch)}
		for name := range object {
			if parts.declares(name) {
				declared++
			}
		}
		if declared > most {
			best, most = branch, declared
		}
	}
	return best, nil
}

// Matches implements codec.Matcher. A title is free text, which Java's serializer derives
// from a class's name, so "Order Placed" is OrderPlaced.
func (c *compiled) Matches(typeName, writerType string) bool {
	return writerType == "" || c.title == "" && c.Branches == nil || sameTitle(typeName, writerType)
}

func sameTitle(a, b string) bool {
	letters := func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) {
			return -1
		}
		return r
	}
	return strings.EqualFold(strings.Map(letters, a), strings.Map(letters, b))
}

func (c *compiled) schemaOf(typeName string) (*Schema, error) {
	if c.Branches == nil {
		return c.Root, c.invalid
	}
	i := slices.IndexFunc(c.Branches, func(branch *Schema) bool { return c.Title(branch) == typeName })
	if i < 0 {
		return nil, fmt.Errorf("%w: no branch has the title %q", codec.ErrNoSuchType, typeName)
	}
	return c.Branches[i], nil
}

func (c *compiled) Marshal(typeName string, value any) ([]byte, error) {
	text, err := marshal(value)
	if err != nil {
		return nil, err
	}
	return c.FromJSON(typeName, text)
}

func (c *compiled) FromJSON(typeName string, text []byte) ([]byte, error) {
	schema, err := c.schemaOf(typeName)
	if err != nil {
		return nil, err
	}
	tree, err := jsontree.Parse(text)
	if err != nil {
		return nil, err
	}
	if err := c.Check(schema, tree); err != nil {
		return nil, err
	}
	if c.Branches != nil {
		branch, err := c.branchOf(tree)
		if err != nil {
			return nil, err
		}
		if branch != schema {
			return nil, fmt.Errorf("the value would be read as %q and not as %q: give each a property with its own const", c.Title(branch), typeName)
		}
	}
	return jsontree.Append(make([]byte, 0, len(text)), tree), nil
}

func (c *compiled) ToJSON(payload []byte) ([]byte, error) {
	if _, err := jsontree.Parse(payload); err != nil {
		return nil, err
	}
	var line bytes.Buffer
	err := json.Compact(&line, payload)
	return line.Bytes(), err
}

func (c *compiled) Unmarshal(typeName string, writer codec.Compiled, payload []byte, into any) error {
	w, ok := writer.(*compiled)
	if !ok {
		return errLanguage
	}
	schema, err := c.schemaOf(typeName)
	if err != nil {
		return err
	}
	// Properties are dropped only from a record that can't be read with them. Defaults are
	// left out again if they are what makes it invalid.
	for _, optional := range []bool{true, false} {
		for _, drop := range []bool{false, true} {
			if drop && w.text == c.text && len(w.sources) == 1 || !optional && !c.hasDefaults {
				continue
			}
			r := resolution{reader: c.Document, optional: optional, drop: drop}
			if err = c.read(r, typeName, schema, w, payload, into); err == nil {
				return nil
			}
		}
	}
	return err
}

func (c *compiled) read(r resolution, typeName string, schema *Schema, w *compiled, payload []byte, into any) error {
	tree, err := jsontree.Parse(payload)
	if err != nil {
		return err
	}
	if r.drop || c.hasDefaults {
		written := w.Root
		if w.Branches != nil {
			if written, err = w.branchOf(tree); err != nil {
				return err
			}
		}
		r.drop = r.drop && c.Matches(typeName, w.Title(written))
		r.resolve(tree, viewOf(schema), viewOf(written))
	}
	if err := c.Check(schema, tree); err != nil {
		return err
	}
	if r.changed {
		payload = jsontree.Append(nil, tree)
	}
	return unmarshal(payload, tree, into)
}
