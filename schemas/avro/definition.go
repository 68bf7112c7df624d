package avro

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	twmb "github.com/twmb/avro"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/jsondoc"
)

func (f *file) checkName(at *jsondoc.Node, parts ...string) error {
	for _, part := range parts {
		if twmb.JavaNaming(part) != nil {
			return f.errorf(at, "%.80q is not a valid name: Avro allows letters, digits and underscores, and no digit first", at.Text)
		}
	}
	return nil
}

// readDefinition reads a record, an enum or a fixed.
func (n *node) readDefinition(depth int) error {
	f := n.file
	name, err := f.member(n.json, "this "+n.name, "name", jsondoc.String)
	if err != nil {
		return err
	}
	if err := f.checkName(name, strings.Split(strings.TrimPrefix(name.Text, "."), ".")...); err != nil {
		return err
	}
	namespace := n.namespace
	if own := n.json.Get("namespace"); own != nil && own.Kind != jsondoc.Null {
		if _, err := f.member(n.json, name.Text, "namespace", jsondoc.String); err != nil {
			return err
		}
		if namespace = own.Text; namespace != "" && !strings.Contains(name.Text, ".") {
			if err := f.checkName(own, strings.Split(namespace, ".")...); err != nil {
				return err
			}
		}
	}
	n.name = avsc.FullName(name.Text, namespace)
	if avsc.Kind(n.name).Primitive() {
		return f.errorf(name, "%s is a primitive type, and cannot be defined", n.name)
	}
	if first := f.definitions[n.name]; first != nil {
		return f.errorf(name, "%s is already defined on line %d: to use it again, write only its name", n.name, first.json.Line)
	}
	f.definitions[n.name] = n
	if err := f.checkAliases(n.json); err != nil {
		return err
	}
	switch n.kind {
	case avsc.Record:
		return n.readFields(depth)
	case avsc.Enum:
		return n.checkSymbols()
	}
	size, err := f.member(n.json, n.name, "size", "")
	if err != nil {
		return err
	}
	if bytes, err := strconv.Atoi(size.Text); err != nil || bytes < 0 || bytes > maxValueBytes {
		return f.errorf(size, "the size of %s must be a whole number from 0 to %d", n.name, maxValueBytes)
	}
	return n.checkAlone()
}

func (f *file) checkAliases(object *jsondoc.Node) error {
	aliases := object.Get("aliases")
	if aliases == nil || aliases.Kind == jsondoc.Null {
		return nil
	}
	if aliases.Kind != jsondoc.Array || slices.ContainsFunc(aliases.Items, func(a *jsondoc.Node) bool { return a.Kind != jsondoc.String }) {
		return f.errorf(aliases, `"aliases" must be an array of names`)
	}
	return nil
}

func (n *node) checkSymbols() error {
	symbols, err := n.file.member(n.json, n.name, "symbols", jsondoc.Array)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, symbol := range symbols.Items {
		if symbol.Kind != jsondoc.String {
			return n.file.errorf(symbol, "a symbol of %s must be a string, not %s", n.name, symbol.Kind)
		}
		if err := n.file.checkName(symbol, symbol.Text); err != nil {
			return err
		}
		if seen[symbol.Text] {
			return n.file.errorf(symbol, "%s has the symbol %s twice", n.name, symbol.Text)
		}
		seen[symbol.Text] = true
	}
	if value := n.json.Get("default"); value != nil && (value.Kind != jsondoc.String || !seen[value.Text]) {
		return n.file.errorf(value, "the default of %s must be one of its symbols", n.name)
	}
	return n.checkAlone()
}

func (n *node) readFields(depth int) error {
	f := n.file
	fields, err := f.member(n.json, n.name, "fields", jsondoc.Array)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, field := range fields.Items {
		name, err := f.member(field, "this field of "+n.name, "name", jsondoc.String)
		if err != nil {
			return err
		}
		if err := f.checkField(field, name); err != nil {
			return err
		}
		if seen[name.Text] {
			return f.errorf(name, "%s has the field %s twice, as a name or an alias", n.name, name.Text)
		}
		seen[name.Text] = true
		for _, alias := range cmp.Or(field.Get("aliases"), &jsondoc.Node{}).Items {
			if seen[alias.Text] && alias.Text != name.Text {
				return f.errorf(alias, "the alias %.80q is taken in %s: remove it", alias.Text, n.name)
			}
			seen[alias.Text] = true
		}
		if err := n.readChild(field.Get("type"), avsc.Namespace(n.name), depth); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) checkField(field, name *jsondoc.Node) error {
	if err := f.checkName(name, name.Text); err != nil {
		return err
	}
	if _, err := f.member(field, "the field "+name.Text, "type", ""); err != nil {
		return err
	}
	if order := field.Get("order"); order != nil && !slices.Contains([]string{"ascending", "descending", "ignore"}, order.Text) {
		return f.errorf(order, "the order of the field %s must be ascending, descending or ignore", name.Text)
	}
	return f.checkAliases(field)
}
