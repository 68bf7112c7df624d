package asyncapi

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
)

// A file is the document, or a file that it refers to.
type file struct {
	path string
	root *node            // a string, for a .proto file
	ids  map[string]*node // by $id, and by "#" and $anchor

	embedded bool // it is a string in the file at path
}

var (
	yamlFault    = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	leadingZeros = regexp.MustCompile(`^(-?)0+([0-9]+)$`)
)

// parse reads a file's bytes. Its root is nil if that fails.
func (r *reader) parse(path string, raw []byte) *file {
	f := &file{path: path, ids: map[string]*node{}}
	decoded, err := schemas.Text(path, raw)
	if r.failWith(err); err != nil {
		return f
	}
	content := string(decoded)
	switch ext := extension(path); {
	case ext == ".proto":
		f.root = place{f, 1}.newString(content)
		f.root.verbatim = true
	case ext == ".json" || ext == ".avsc" || json.Valid(decoded): // YAML lacks some of JSON's escapes
		f.root = r.parseJSON(content, func(line int) place { return place{f, line} })
	default:
		f.root = r.parseYAML(f, content)
	}
	if r.err != nil {
		f.root = nil
	}
	return f
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// lineOf returns the place of a line of a string.
func (n *node) lineOf(line int) place {
	if n.verbatim {
		return place{n.file, n.line + line - 1}
	}
	return n.place
}

func (r *reader) parseJSON(content string, at func(line int) place) *node {
	root, err := jsondoc.Parse([]byte(content))
	if fault, ok := errors.AsType[*jsondoc.Error](err); ok {
		r.fail(at(fault.Line), "%w", fault.Cause)
		return nil
	}
	var convert func(*jsondoc.Node) *node
	convert = func(from *jsondoc.Node) *node {
		n := &node{place: at(from.Line), kind: from.Kind, text: from.Text}
		for _, item := range from.Items {
			n.adoptItem(convert(item))
		}
		for _, m := range from.Members {
			n.adopt(m.Name, convert(m.Value))
		}
		return n
	}
	return convert(root)
}

func (n *node) adoptItem(child *node) {
	child.parent, n.items = n, append(n.items, child)
}

// adopt is set for a value that was read from a file, where references can find it.
func (n *node) adopt(key string, child *node) {
	child.parent, child.name = n, key
	n.set(key, child)
	switch {
	case !child.is(jsondoc.String):
	case key == "$id":
		n.file.ids[strings.TrimSuffix(child.text, "#")] = n
	case key == "$anchor":
		n.file.ids["#"+child.text] = n
	}
}

func (r *reader) parseYAML(f *file, content string) (root *node) {
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			if root == nil {
				r.fail(place{f, 1}, "the file is empty")
			}
			return root
		case err != nil:
			line, cause := locateYAMLFault(content, err)
			r.fail(place{f, line}, "not valid YAML: %s (indent evenly, with plain spaces and no tabs or no-break spaces, and quote text that has a colon or starts with a sign)", cause)
			return nil
		case doc.Content[0].Tag == "!!null":
		case root != nil:
			r.fail(place{f, doc.Line}, "a second document starts here: keep one to a file")
			return nil
		default:
			root = r.fromYAML(f, doc.Content[0], 1)
		}
	}
}

// locateYAMLFault returns the first line up to which content has the fault. The parser
// itself names the start of the block around it, which may be far above, or no line.
func locateYAMLFault(content string, fault error) (line int, cause string) {
	match, lines := yamlFault.FindStringSubmatch(fault.Error()), strings.SplitAfter(content, "\n")
	first, _ := strconv.Atoi(match[1])
	first = min(max(first, 1), len(lines))
	return first + sort.Search(len(lines)-first, func(i int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:first+i], "")))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == fault.Error()
			}
		}
	}), match[2]
}

// fromYAML writes each alias out, so that a node has one parent.
func (r *reader) fromYAML(f *file, from *yaml.Node, depth int) *node {
	n := &node{place: place{f, from.Line}, kind: jsondoc.Null, text: "null"}
	if !r.spend(n.place, len(from.Value), depth) {
		return n
	}
	switch from.Kind {
	case yaml.AliasNode:
		return r.fromYAML(f, from.Alias, depth+1)
	case yaml.SequenceNode:
		n.kind, n.text = jsondoc.Array, ""
		for _, item := range from.Content {
			n.adoptItem(r.fromYAML(f, item, depth+1))
		}
	case yaml.MappingNode:
		n.kind, n.text = jsondoc.Object, ""
		r.fillObject(n, from, depth)
	default:
		n.kind, n.text = scalarOf(from)
		if n.verbatim = from.Style&yaml.LiteralStyle != 0; n.verbatim {
			n.line++
		}
	}
	return n
}

func (r *reader) fillObject(n *node, from *yaml.Node, depth int) {
	var merged []*node
	for i := 0; i+1 < len(from.Content) && r.err == nil; i += 2 {
		key, value := from.Content[i], r.fromYAML(n.file, from.Content[i+1], depth+1)
		at := place{n.file, key.Line}
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case !r.spend(at, len(key.Value), depth):
		case key.Tag == "!!merge":
			merged = append(append(merged, value), value.items...)
		case key.Kind != yaml.ScalarNode:
			r.fail(at, "a key must be a single value: put quotes around a value that starts with { or [")
		case n.get(key.Value) != nil:
			r.fail(at, "the key %s is given twice: keep one", spelling.Quote(key.Value))
		default:
			if value.is(jsondoc.Object) || value.is(jsondoc.Array) {
				value.line = at.line // not that of its first member
			}
			n.adopt(key.Value, value)
		}
	}
	for _, base := range merged {
		for key, value := range base.members() {
			if n.get(key) == nil {
				n.adopt(key, value)
			}
		}
	}
}

// scalarOf keeps the spelling of a number that is valid in JSON, and with it every digit.
func scalarOf(from *yaml.Node) (jsondoc.Kind, string) {
	switch from.ShortTag() {
	case "!!null":
		return jsondoc.Null, "null"
	case "!!bool":
		return jsondoc.Bool, strconv.FormatBool(strings.EqualFold(from.Value, "true"))
	case "!!int", "!!float":
		if strings.Contains(from.Value, "_") { // 2024_01 is text since YAML 1.2
			break
		}
		digits := leadingZeros.ReplaceAllString(strings.TrimPrefix(from.Value, "+"), "$1$2") // not octal since YAML 1.2
		if value, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return jsondoc.Number, strconv.FormatInt(value, 10)
		}
		if value, err := strconv.ParseFloat(digits, 64); err == nil && !math.IsInf(value, 0) && !math.IsNaN(value) {
			if !json.Valid([]byte(digits)) {
				digits = strconv.FormatFloat(value, 'g', -1, 64)
			}
			return jsondoc.Number, digits
		}
	}
	return jsondoc.String, from.Value
}
