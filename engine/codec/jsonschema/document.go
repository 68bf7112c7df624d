package jsonschema

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// MaxObjects is how many objects and booleans a schema may hold, with its imports. The time to
// compile a schema grows with the square of this number.
const MaxObjects = 20_000

// base is the URL of a schema that has no $id.
const base = "schema:///"

// Schema is a compiled schema, or a part of one.
type Schema = validator.Schema

// Document is a compiled schema with its imports. kgen makes Go types from one, so that it
// and the service agree on what a schema means.
type Document struct {
	Root *Schema
	// Branches has the types of a root that is only a choice between objects with titles.
	Branches []*Schema

	sources sources
	all     []*Schema          // that Root uses
	twins   map[string]*Schema // by Location: what Check validates with
	memo    *memo              // nil if validation needs none
}

// SchemaError is a fault at one place in a schema.
type SchemaError struct {
	Path  []string // the keys and indexes that lead to it
	Cause error
}

func (e *SchemaError) Error() string {
	return (&jsontree.Error{Path: e.Path, Cause: e.Cause}).Error()
}

func (e *SchemaError) Unwrap() error { return e.Cause }

// Load compiles a schema. Without a $schema that names a draft it is read as draft 7, as
// Confluent's registry reads it.
func Load(schema *codec.Schema) (*Document, error) {
	d := &Document{sources: sources{}}
	if err := d.sources.add(schema, []string{base}, map[*codec.Schema]any{}); err != nil {
		return nil, err
	}
	return d, d.load()
}

func (d *Document) load() error {
	if err := d.sources.limit(); err != nil {
		return err
	}
	root, all, err := d.compile()
	if err != nil {
		return err
	}
	if err := limitExpansion(all); err != nil {
		return err
	}
	_, twins, err := d.compile()
	if err != nil {
		return err
	}
	d.useTwins(twins)
	d.Root, d.Branches, d.all = root, d.branches(root), all
	return nil
}

// compile returns the root, and every schema that it uses.
func (d *Document) compile() (*Schema, []*Schema, error) {
	compiler := validator.NewCompiler()
	compiler.DefaultDraft(validator.Draft7)
	compiler.UseLoader(d.sources)
	compiler.UseRegexpEngine(compilePattern)
	root, err := compiler.Compile(base)
	if invalid, ok := errors.AsType[*validator.SchemaValidationError](err); ok {
		if fault, ok := errors.AsType[*validator.ValidationError](invalid.Err); ok {
			prefix, _ := Pointer(invalid.URL)
			e := explain(fault)
			return nil, nil, &SchemaError{append(prefix, e.Path...), e.Cause}
		}
	}
	if pattern, ok := errors.AsType[*validator.InvalidRegexError](err); ok {
		path, _ := Pointer(pattern.URL)
		return nil, nil, &SchemaError{path, pattern.Err}
	}
	if missing, ok := errors.AsType[*validator.LoadURLError](err); ok {
		err = missing.Err
	}
	if err != nil {
		return nil, nil, err
	}
	all, seen := []*Schema{root}, map[*Schema]bool{root: true}
	for i := 0; i < len(all); i++ {
		d.annotate(all[i])
		for _, next := range uses(all[i]) {
			if !seen[next] {
				all, seen[next] = append(all, next), true
			}
		}
	}
	return root, all, nil
}

// annotate adds what the validator does not read.
func (d *Document) annotate(s *Schema) {
	written := d.written(s)
	if s.Ref != nil && s.DraftVersion < 2019 {
		// These drafts ignore the keywords beside $ref, but what describes it is still of use.
		s.Const, s.If, s.Contains, s.PropertyNames = nil, nil, nil, nil
		s.Title, _ = written["title"].(string)
		s.Description, _ = written["description"].(string)
		if value, ok := written["default"]; ok {
			s.Default = &value
		}
	}
}

// Nullable reports whether s allows null by OpenAPI's keyword, which is common in AsyncAPI.
// That overrides all else in s, since real schemas put it beside an enum, a union or a $ref.
func (d *Document) Nullable(s *Schema) bool { return d.written(s)["nullable"] == true }

func (d *Document) written(s *Schema) map[string]any {
	address, _, _ := strings.Cut(s.Location, "#")
	path, _ := Pointer(s.Location)
	object, _ := lookUp(d.sources[address], path).(map[string]any)
	return object
}

// Pointer returns the steps of the JSON pointer at the end of a schema's Location, and
// whether the schema is in the document itself and not in an import.
func Pointer(location string) (path []string, own bool) {
	address, fragment, _ := strings.Cut(location, "#")
	fragment, _ = url.PathUnescape(fragment)
	for _, step := range strings.Split(fragment, "/")[1:] {
		path = append(path, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return path, address == base
}

var assertions = strings.Fields(`type enum const not anyOf oneOf if format
	properties patternProperties additionalProperties unevaluatedProperties required propertyNames
	minProperties maxProperties dependencies dependentRequired dependentSchemas
	items prefixItems unevaluatedItems contains minItems maxItems uniqueItems
	minLength maxLength pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)

// Assertions lists the keywords by which a schema limits its values, other than its
// references and its allOf.
func (d *Document) Assertions(s *Schema) []string {
	if s.Ref != nil && s.DraftVersion < 2019 {
		return nil
	}
	written := d.written(s)
	return slices.DeleteFunc(slices.Clone(assertions), func(keyword string) bool {
		_, ok := written[keyword]
		return !ok
	})
}

// Alias returns the schema for which s is only another name, or nil.
func (d *Document) Alias(s *Schema) *Schema {
	if parts := Conjuncts(s); len(parts) == 1 && len(d.Assertions(s)) == 0 {
		return parts[0]
	}
	return nil
}

// Title returns a schema's title, or that of the schema which it only refers to.
func (d *Document) Title(s *Schema) string {
	for ; s != nil; s = d.Alias(s) {
		if s.Title != "" {
			return s.Title
		}
	}
	return ""
}

func (d *Document) branches(root *Schema) []*Schema {
	for d.Alias(root) != nil {
		root = d.Alias(root)
	}
	keywords := slices.DeleteFunc(d.Assertions(root), func(k string) bool { return k == "type" && isObject(root) })
	if len(keywords) != 1 || len(Conjuncts(root)) > 0 {
		return nil
	}
	branches, titles := slices.Concat(root.OneOf, root.AnyOf), map[string]bool{"": true}
	for _, branch := range branches {
		if titles[d.Title(branch)] || !slices.ContainsFunc(Flatten(branch), isObject) {
			return nil
		}
		titles[d.Title(branch)] = true
	}
	return branches
}

func isObject(s *Schema) bool {
	if s.Types == nil {
		return s.Properties != nil
	}
	return slices.Equal(s.Types.ToStrings(), []string{"object"})
}

// Check validates a tree from jsontree.Parse against a part of the document. The error
// is one line, which names the field. Goroutines may share the document, but not the tree.
func (d *Document) Check(s *Schema, tree any) error {
	if d.memo != nil {
		defer d.memo.forget(tree)
	}
	err := d.twins[s.Location].Validate(tree)
	if fault, ok := errors.AsType[*validator.ValidationError](err); ok {
		return explain(fault)
	}
	return err
}
