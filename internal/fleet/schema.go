package fleet

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
	"github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/codec/protobuf"
	"github.com/kgen/kgen/specs"
)

var codecs = map[specs.Codec]codec.Codec{specs.CodecAvro: avro.Codec, specs.CodecProtobuf: protobuf.Codec, specs.CodecJSONSchema: jsonschema.Codec}

// A valueType is one of the types that a topic's values can have.
type valueType struct {
	name, event string
	schema      *schema
}

type schema struct {
	text     string                // with that of its imports
	compiled func() codec.Compiled // nil if it does not compile
}

// A schemaSet holds each schema once, however many projects have it.
type schemaSet struct{ byText sync.Map }

func (set *schemaSet) typesOf(s specs.Spec, topic string) (types []valueType) {
	for _, t := range s.Types(topic).Values {
		source, language := t.Schema, codecs[t.Language]
		text := string(t.Language) + strings.Join(textsOf(source, map[*codec.Schema]bool{}), "\x00")
		held, _ := set.byText.LoadOrStore(text, &schema{text, sync.OnceValue(func() codec.Compiled {
			compiled, err := language.Compile(source)
			if err != nil {
				return nil
			}
			return compiled
		})})
		types = append(types, valueType{t.Name, t.Event, held.(*schema)})
	}
	return types
}

func textsOf(s *codec.Schema, seen map[*codec.Schema]bool) (texts []string) {
	if seen[s] {
		return nil
	}
	seen[s], texts = true, []string{s.Text}
	for _, imported := range s.Imports {
		texts = append(texts, textsOf(imported, seen)...)
	}
	return texts
}

// reads reports whether the engine would decode a value that was written as sent into t.
func (t valueType) reads(sent valueType) bool {
	if t.name == sent.name {
		return true
	}
	matcher, ok := t.schema.compiled().(codec.Matcher)
	return ok && matcher.Matches(t.name, sent.name)
}

// checkReads returns an error if sent's schema allows a value that t refuses.
func (t valueType) checkReads(sent valueType) error {
	if t.schema == sent.schema {
		return nil
	}
	checker, ok := t.schema.compiled().(codec.Checker)
	if !ok || sent.schema.compiled() == nil {
		return nil
	}
	if err := checker.CheckReads(t.name, sent.schema.compiled()); !errors.Is(err, codec.ErrNoSuchType) {
		return err
	}
	return nil
}

// mentions reports whether each name of a field's path occurs in t's schema. If one does
// not, the schema cannot have that field.
func (t valueType) mentions(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "."), func(name string) bool { return !hasWord(t.schema.text, name) })
}

func hasWord(text, word string) bool {
	between := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"=;,{}<>", r) }
	for found := range strings.FieldsFuncSeq(text, between) {
		if found == word {
			return true
		}
	}
	return false
}
