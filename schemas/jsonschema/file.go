package jsonschema

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
)

// file is one schema file of a bundle.
type file struct {
	path  string
	text  []byte
	root  *jsondoc.Node
	draft int              // 4, 6, 7, 2019 or 2020
	ids   map[string]place // by URL, and by URL#anchor
	depth int              // how many files lead to it
	key   string           // its name among the bundle's definitions
}

// place is a value in a file.
type place struct {
	file *file
	path []string
}

func (p place) child(steps ...string) place { return place{p.file, slices.Concat(p.path, steps)} }

// find returns the value at p, or nil, and the line of the nearest value that exists.
func (p place) find() (*jsondoc.Node, int) {
	n := p.file.root
	for _, step := range p.path {
		next := n.Get(step)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			return nil, n.Line
		}
		n = next
	}
	return n, n.Line
}

func (f *file) errorf(line int, format string, args ...any) error {
	return &schemas.Error{File: f.path, Line: line, Cause: fmt.Errorf(format, args...)}
}

var draftURL = regexp.MustCompile(`^https?://json-schema\.org/(?:draft-0([467])/schema|draft/(2019)-09/schema|draft/(2020)-12/schema|schema)#?$`)

// parseFile reads a file, which has the given draft unless it names its own.
func parseFile(name string, text []byte, draft int) (*file, error) {
	f := &file{path: name, text: text, draft: draft, ids: map[string]place{}}
	var err error
	f.root, err = jsondoc.Parse(text)
	if syntax, ok := errors.AsType[*jsondoc.Error](err); ok {
		if ext := strings.ToLower(path.Ext(name)); ext == ".yaml" || ext == ".yml" {
			return nil, f.errorf(syntax.Line, "the file is YAML, and a registry takes only JSON: convert it to a .json file")
		}
		return nil, &schemas.Error{File: name, Line: syntax.Line, Cause: syntax.Cause}
	}
	if _, err := jsontree.Parse(f.root.JSON()); err != nil { // for its limits
		at := place{file: f}
		if e, ok := errors.AsType[*jsontree.Error](err); ok {
			at.path = e.Path
		}
		_, line := at.find()
		return nil, f.errorf(line, "%w", err)
	}
	switch kind := stringAt(f.root, "type"); {
	case !f.root.Is(jsondoc.Object) && !f.root.Is(jsondoc.Bool):
		return nil, f.errorf(f.root.Line, "the file holds %s, and a JSON Schema is an object", f.root.Kind)
	case kind == "record" && f.root.Get("fields") != nil:
		return nil, f.errorf(f.root.Get("type").Line, "this is an Avro schema: give the file the extension .avsc")
	}
	named := stringAt(f.root, "$schema")
	if match := draftURL.FindStringSubmatch(named); match != nil {
		if f.draft, err = strconv.Atoi(strings.Join(match[1:], "")); err != nil {
			f.draft = 7
		}
	} else if strings.Contains(named, "json-schema.org") {
		return nil, f.errorf(f.root.Get("$schema").Line, "%s is not a draft that kgen knows, which are 4, 6, 7, 2019-09 and 2020-12: "+
			"write it as http://json-schema.org/draft-07/schema# or https://json-schema.org/draft/2020-12/schema", spelling.Quote(named))
	}
	return f, nil
}

func stringAt(n *jsondoc.Node, key string) string {
	if value := n.Get(key); value.Is(jsondoc.String) {
		return value.Text
	}
	return ""
}

func (f *file) idKeyword() string {
	if f.draft == 4 {
		return "id"
	}
	return "$id"
}

// The keywords whose values are schemas: by name, and else one or a list.
var (
	schemasByName = strings.Fields("properties patternProperties definitions $defs dependencies dependentSchemas")
	schemasInLine = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems
		contains additionalProperties unevaluatedProperties propertyNames`)
)

// introduced has the draft that brought each keyword which is newer than draft 4.
var introduced = map[string]int{
	"const": 6, "contains": 6, "propertyNames": 6, "exclusiveMinimum": 6, "exclusiveMaximum": 6, "if": 7,
	"dependentRequired": 2019, "dependentSchemas": 2019, "unevaluatedItems": 2019, "unevaluatedProperties": 2019,
	"minContains": 2019, "maxContains": 2019, "prefixItems": 2020,
}

// changesMeaning reports whether a keyword of n means different things in two drafts.
func changesMeaning(n *jsondoc.Node, m jsondoc.Member, a, b int) bool {
	since := introduced[m.Name]
	switch {
	case m.Name == "items" && m.Value.Is(jsondoc.Array):
		since = 2020
	case n.Get("$ref") != nil && (slices.Contains(schemasInLine, m.Name) || limiting.MatchString(m.Name)):
		since = max(since, 2019) // before which it is ignored
	}
	return (a >= since) != (b >= since)
}

var limiting = regexp.MustCompile(`^(type|enum|const|required|properties|pattern.*|min.*|max.*|exclusive.*|multipleOf|uniqueItems)$`)
