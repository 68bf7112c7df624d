package avro

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

func parse(schema *codec.Schema) (*avsc.Type, error) {
	imports := importsOf(schema, map[*codec.Schema]bool{schema: true}, nil)
	t, err := avsc.Parse(schema.Text, imports...)
	if err == nil {
		return t, nil
	}
	// Registries hold schemas whose defaults do not match their types, since Java long
	// accepted them. What such a schema wrote can be read, as only a reader's defaults count.
	for i, text := range imports {
		imports[i] = withoutDefaults(text)
	}
	if t, again := avsc.Parse(withoutDefaults(schema.Text), imports...); again == nil {
		return t, nil
	}
	return nil, err
}

// importsOf appends the text of each import, once, after those that it imports itself.
func importsOf(schema *codec.Schema, seen map[*codec.Schema]bool, texts []string) []string {
	for _, imported := range schema.Imports {
		if seen[imported] {
			continue
		}
		seen[imported] = true
		if texts = importsOf(imported, seen, texts); !slices.Contains(texts, imported.Text) {
			texts = append(texts, imported.Text)
		}
	}
	return texts
}

func withoutDefaults(text string) string {
	var schema any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&schema) != nil {
		return text
	}
	deleteDefaults(schema)
	out, _ := json.Marshal(schema) // what was decoded can be encoded
	return string(out)
}

func deleteDefaults(schema any) {
	switch v := schema.(type) {
	case []any:
		for _, item := range v {
			deleteDefaults(item)
		}
	case map[string]any:
		delete(v, "default")
		for _, member := range v {
			deleteDefaults(member)
		}
	}
}
