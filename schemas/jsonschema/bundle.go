package jsonschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

type schema = jscodec.Schema

// bundle is a listed file, compiled together with the files that it refers to.
type bundle struct {
	*jscodec.Document
	files   []*file // the listed one is first
	text    string
	origins map[*schema]origin
}

// origin is where a compiled schema is written.
type origin struct {
	place
	node *jsondoc.Node // nil for a part of a draft's own metaschema
	line int
	// id is the same for a schema in every bundle that has its file.
	id         string
	assertions []string
}

func newBundle(name string, listed []string, read func(string) ([]byte, error)) (*bundle, error) {
	l := &linker{read: read, listed: listed, nodes: map[*jsondoc.Node]*file{}}
	root, err := l.open(name, 0)
	if err == nil {
		err = l.link()
	}
	if err != nil {
		return nil, err
	}
	b := &bundle{files: l.files, text: string(bytes.TrimPrefix(root.text, []byte("\uFEFF"))), origins: map[*schema]origin{}}
	if !l.leaves {
		// Anything but a SchemaError comes from an id in a place where its draft looks for
		// none, and is cured by pointers.
		b.Document, err = jscodec.Load(&codec.Schema{Text: b.text})
		if _, placed := errors.AsType[*jscodec.SchemaError](err); err == nil || placed {
			return b, b.explain(err)
		}
	}
	if err := b.merge(l); err != nil {
		return nil, err
	}
	b.Document, err = jscodec.Load(&codec.Schema{Text: b.text})
	return b, b.explain(err)
}

func (b *bundle) definitions() string {
	if b.files[0].draft >= 2019 {
		return "$defs"
	}
	return "definitions"
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// merge makes the other files definitions of the first, and every $ref a pointer, which
// all validators understand.
func (b *bundle) merge(l *linker) error {
	root := b.files[0].root
	definitions := root.Get(b.definitions())
	if definitions == nil && len(b.files) > 1 {
		definitions = &jsondoc.Node{Kind: jsondoc.Object, Line: root.Line}
		root.Members = append(root.Members, jsondoc.Member{Name: b.definitions(), Value: definitions})
	}
	for _, f := range b.files[1:] {
		taken := schemas.Names{}
		for _, m := range definitions.Members {
			taken[m.Name] = true
		}
		f.key = taken.Take(gotext.Exported(stem(f.path)))
		definitions.Members = append(definitions.Members, jsondoc.Member{Name: f.key, Value: f.root})
	}
	for _, r := range l.refs {
		if r.target.file == nil {
			continue
		}
		steps := r.target.path
		if key := r.target.file.key; key != "" {
			steps = slices.Concat([]string{b.definitions(), key}, steps)
		}
		r.node.Text = "#"
		for _, step := range steps {
			r.node.Text += "/" + url.PathEscape(pointerEscapes.Replace(step))
		}
	}
	var dynamic []error
	for n, f := range l.nodes {
		if keyword := cmp.Or(n.Get("$dynamicRef"), n.Get("$recursiveRef")); keyword != nil && f != b.files[0] {
			dynamic = append(dynamic, f.errorf(keyword.Line, "a dynamic reference works only in a file that is listed, and not in one that is referred to: use $ref"))
		}
		n.Members = slices.DeleteFunc(n.Members, func(m jsondoc.Member) bool {
			return n != root && slices.Contains([]string{"$schema", "$anchor", f.idKeyword()}, m.Name) ||
				f != b.files[0] && (m.Name == "$dynamicAnchor" || m.Name == "$recursiveAnchor")
		})
	}
	if len(dynamic) > 0 {
		return slices.MinFunc(dynamic, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	var text bytes.Buffer
	err := json.Indent(&text, root.JSON(), "", "  ")
	b.text = text.String() + "\n"
	return err
}

// explain gives an error from compiling its file and line.
func (b *bundle) explain(err error) error {
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*jscodec.SchemaError](err)
	if !ok {
		return b.files[0].errorf(b.files[0].root.Line, "%w", err)
	}
	at := b.placeOf(fault.Path)
	n, line := at.find()
	fault = &jscodec.SchemaError{Path: at.path, Cause: fault.Cause}
	last := ""
	if len(at.path) > 0 {
		last = at.path[len(at.path)-1]
	}
	switch {
	case last == "required" && n.Is(jsondoc.Bool):
		return at.file.errorf(line, `%w: list the property in the "required" of its object`, fault)
	case strings.HasPrefix(last, "exclusiveM") && n.Is(jsondoc.Bool):
		return at.file.errorf(line, `%w: write the limit here, or set "$schema" to http://json-schema.org/draft-04/schema#`, fault)
	case last == "items" && n.Is(jsondoc.Array) && at.file.draft == 2020:
		return at.file.errorf(line, `%w: in draft 2020-12, a tuple has "prefixItems"`, fault)
	}
	return at.file.errorf(line, "%w", fault)
}

// placeOf turns a path in the bundle into one in a file.
func (b *bundle) placeOf(path []string) place {
	for _, f := range b.files[1:] {
		if len(path) >= 2 && path[0] == b.definitions() && path[1] == f.key {
			return place{f, path[2:]}
		}
	}
	return place{b.files[0], path}
}

func (b *bundle) origin(s *schema) origin {
	o, ok := b.origins[s]
	if !ok {
		path, own := jscodec.Pointer(s.Location)
		if o.place, o.line = b.placeOf(path), 1; own {
			o.node, o.line = o.find()
		}
		o.id, o.assertions = fmt.Sprintf("%q%q%d", o.file.path, o.path, s.DraftVersion), b.Assertions(s)
		b.origins[s] = o
	}
	return o
}

func (b *bundle) errorAt(s *schema, cause error) error {
	o := b.origin(s)
	return &schemas.Error{File: o.file.path, Line: o.line, Cause: cause}
}

func (b *bundle) has(path string) bool {
	return slices.ContainsFunc(b.files, func(f *file) bool { return f.path == path })
}

// allowsAnything reports whether the top of the file says nothing about a value.
func (b *bundle) allowsAnything() bool {
	return len(jscodec.Conjuncts(b.Root)) == 0 && len(b.Assertions(b.Root)) == 0
}

// onlyDefines reports whether the file is a library for others to refer to.
func (b *bundle) onlyDefines() bool {
	root := b.files[0].root
	return cmp.Or(root.Get("definitions"), root.Get("$defs")) != nil && b.allowsAnything()
}

var annotation = regexp.MustCompile(`^(\$.*|x-.*|content.*|id|title|description|default|examples?|deprecated|readOnly|writeOnly|nullable|externalDocs)$`)

// checkIsSchema refuses other JSON, such as a sample event. Since unknown keywords are
// ignored, that would be a valid schema, and check nothing.
func (b *bundle) checkIsSchema() error {
	f := b.files[0]
	i := slices.IndexFunc(f.root.Members, func(m jsondoc.Member) bool { return !annotation.MatchString(m.Name) })
	if i < 0 || !b.allowsAnything() {
		return nil
	}
	return f.errorf(f.root.Members[i].Line, `this does not look like a JSON Schema: %.60q is no keyword, and there is no "type" or "properties". `+
		"Give the schema of an event, and not a sample or an API's description", f.root.Members[i].Name)
}

// description returns the first that the schemas have, or those that they only refer to.
func (b *bundle) description(list ...*schema) string {
	for _, s := range list {
		for ; s != nil; s = b.Alias(s) {
			if s.Description != "" {
				return s.Description
			}
		}
	}
	return ""
}

// definitionName returns the name under which a schema is defined, if it is a whole file or
// is not written inside another schema's keywords.
func (b *bundle) definitionName(s *schema) string {
	o := b.origin(s)
	n := len(o.path)
	switch {
	case n == 0:
		return stem(o.file.path)
	case n >= 2 && (o.path[n-2] == "definitions" || o.path[n-2] == "$defs"):
	case slices.Contains(schemasInLine, o.path[n-1]), n >= 2 && (slices.Contains(schemasInLine, o.path[n-2]) || slices.Contains(schemasByName, o.path[n-2])):
		return ""
	}
	return o.path[n-1]
}
