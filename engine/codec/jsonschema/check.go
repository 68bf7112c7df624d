package jsonschema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// CheckReads implements codec.Checker. It reports a property that the reader requires and
// the writer does not declare, and one for which the two have no type in common.
func (c *compiled) CheckReads(typeName string, writer codec.Compiled) error {
	w, ok := writer.(*compiled)
	if !ok {
		return errLanguage
	}
	schema, err := c.schemaOf(typeName)
	if err != nil {
		return err
	}
	candidates, titles := w.Branches, []string{}
	if candidates == nil {
		candidates = []*Schema{w.Root}
	}
	for _, written := range candidates {
		title := w.title
		if w.Branches != nil {
			title = w.Title(written)
		}
		if c.Matches(typeName, title) {
			return comparison{}.compare(viewOf(schema), viewOf(written))
		}
		titles = append(titles, title)
	}
	return fmt.Errorf("%w: it has %q, and not %q", codec.ErrNoSuchType, titles, typeName)
}

// comparison holds the pairs of a reader's and a writer's schema that have been compared.
type comparison map[[2]*Schema]bool

func (seen comparison) compare(reader, writer view) error {
	if len(reader.sure) == 0 || len(writer.sure) == 0 || seen[[2]*Schema{reader.sure[0], writer.sure[0]}] {
		return nil
	}
	seen[[2]*Schema{reader.sure[0], writer.sure[0]}] = true
	reader, writer = reader.expand(nil), writer.expand(nil)
	for _, r := range reader.sure {
		for _, w := range writer.sure {
			if r.Types != nil && w.Types != nil && !overlap(r.Types.ToStrings(), w.Types.ToStrings()) {
				return fmt.Errorf("the writer has %s, and the reader wants %s",
					strings.Join(w.Types.ToStrings(), " or "), strings.Join(r.Types.ToStrings(), " or "))
			}
		}
	}
	lists := slices.ContainsFunc(writer.sure, func(s *Schema) bool { return s.Properties != nil })
	for _, r := range reader.sure {
		for _, name := range r.Required {
			if lists && !writer.declares(name) && !writer.requires(name) && reader.fallback(name) == nil {
				return jsontree.In(name, errors.New("the reader requires this property, and the writer has none: make it optional, or give it a default"))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.Properties)) {
			if err := seen.compare(reader.property(name), writer.property(name)); err != nil {
				return jsontree.In(name, err)
			}
		}
	}
	if err := seen.compare(reader.item(0), writer.item(0)); err != nil {
		return jsontree.In(0, err)
	}
	return nil
}

// overlap reports whether two lists of types have a value in common. Null counts only if
// it is all that the writer has.
func overlap(reader, writer []string) bool {
	numeric := func(t string) bool { return t == "integer" || t == "number" }
	return slices.ContainsFunc(writer, func(t string) bool {
		return (t != "null" || len(writer) == 1) && slices.Contains(reader, t) || numeric(t) && slices.ContainsFunc(reader, numeric)
	})
}
