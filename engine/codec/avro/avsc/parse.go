package avsc

import (
	"fmt"
	"strings"

	"github.com/twmb/avro"
)

// Parse parses a schema that may use the types of its imports, each of which may use
// those of the imports before it. It accepts any name and any default, as registries hold
// such schemas, and what they wrote can be read.
func Parse(text string, imports ...string) (*Type, error) {
	var cache avro.SchemaCache
	anyName := avro.WithLaxNames(nil)
	for _, imported := range imports {
		if _, err := cache.Parse(hideDefaults(imported), anyName); err != nil {
			return nil, fmt.Errorf("in a schema that it refers to: %w", err)
		}
	}
	schema, err := cache.Parse(hideDefaults(text), anyName)
	if err != nil {
		return nil, err
	}
	b := builder{
		definitions: map[string]*avro.SchemaNode{},
		named:       map[string]*Type{},
		defaults:    defaults{pending: map[*Field]string{}},
	}
	root := schema.Root() // which holds the imported definitions too
	b.collect(root)
	t := b.build(root, "")
	if b.err != nil {
		return nil, b.err
	}
	for _, f := range b.withDefaults {
		b.defaults.encode(f)
	}
	return t, nil
}

type builder struct {
	definitions  map[string]*avro.SchemaNode
	named        map[string]*Type
	withDefaults []*Field
	defaults     defaults
	err          error
}

// FullName qualifies a name, unless it has a namespace already.
func FullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// Namespace returns the namespace of a full name.
func Namespace(full string) string { return full[:max(0, strings.LastIndexByte(full, '.'))] }

func kindOf(n *avro.SchemaNode) Kind {
	if n.Type == "error" {
		return Record
	}
	return Kind(n.Type)
}

func defines(n *avro.SchemaNode) bool { return kindOf(n).Named() && n.Name != "" }

func (b *builder) collect(n *avro.SchemaNode) {
	if n == nil {
		return
	}
	if defines(n) {
		b.definitions[FullName(n.Name, n.Namespace)] = n
	}
	b.collect(n.Items)
	b.collect(n.Values)
	for i := range n.Fields {
		b.collect(&n.Fields[i].Type)
	}
	for i := range n.Branches {
		b.collect(&n.Branches[i])
	}
}

func (b *builder) build(n *avro.SchemaNode, namespace string) *Type {
	t := &Type{Kind: kindOf(n), Name: n.Type}
	switch {
	case t.Kind.Primitive():
		setLogical(t, n)
	case t.Kind == Array && n.Items != nil:
		t.Elem = b.build(n.Items, namespace)
	case t.Kind == Map && n.Values != nil:
		t.Elem = b.build(n.Values, namespace)
	case t.Kind == Union && n.Branches != nil:
		for i := range n.Branches {
			t.Branches = append(t.Branches, b.build(&n.Branches[i], namespace))
		}
	case defines(n):
		return b.define(FullName(n.Name, n.Namespace))
	case b.definitions[FullName(n.Type, namespace)] != nil:
		return b.define(FullName(n.Type, namespace))
	case b.definitions[n.Type] != nil:
		return b.define(n.Type)
	default:
		b.err = fmt.Errorf("the type %q is not defined", n.Type)
	}
	return t
}

func (b *builder) define(name string) *Type {
	if t := b.named[name]; t != nil {
		return t
	}
	n, namespace := b.definitions[name], Namespace(name)
	t := &Type{Kind: kindOf(n), Name: name, Doc: n.Doc}
	b.named[name] = t
	for _, alias := range n.Aliases {
		t.Aliases = append(t.Aliases, FullName(alias, namespace))
	}
	switch t.Kind {
	case Enum:
		t.Symbols, t.DefaultSymbol = n.Symbols, n.EnumDefault
	case Fixed:
		t.Size = n.Size
		setLogical(t, n)
	default:
		t.Fields = make([]Field, len(n.Fields))
		for i := range n.Fields {
			f := &n.Fields[i]
			t.Fields[i] = Field{Name: f.Name, Aliases: f.Aliases, Doc: f.Doc, Type: b.build(&f.Type, namespace)}
			if text, ok := f.Props[hiddenDefault].(string); ok {
				b.withDefaults = append(b.withDefaults, &t.Fields[i])
				b.defaults.pending[&t.Fields[i]] = text
			}
		}
	}
	return t
}

var logicalTypes = map[string]struct {
	logical   Logical
	perSecond int64
}{
	"decimal":                {Decimal, 0},
	"big-decimal":            {Decimal, 0},
	"uuid":                   {UUID, 0},
	"duration":               {Duration, 0},
	"date":                   {Date, 0},
	"time-millis":            {TimeOfDay, 1e3},
	"time-micros":            {TimeOfDay, 1e6},
	"timestamp-millis":       {Timestamp, 1e3},
	"timestamp-micros":       {Timestamp, 1e6},
	"timestamp-nanos":        {Timestamp, 1e9},
	"local-timestamp-millis": {LocalTimestamp, 1e3},
	"local-timestamp-micros": {LocalTimestamp, 1e6},
	"local-timestamp-nanos":  {LocalTimestamp, 1e9},
}

func setLogical(t *Type, n *avro.SchemaNode) {
	known, ok := logicalTypes[n.LogicalType]
	if !ok || !n.OkLogicalType() {
		return
	}
	t.Logical, t.LogicalName, t.PerSecond = known.logical, n.LogicalType, known.perSecond
	if n.LogicalType == "decimal" {
		t.Precision, t.Scale = n.Precision, n.Scale
	}
}
