// Package avsc parses an Avro schema into a graph of types, in which each name has been
// replaced by its definition. Start with [Parse].
package avsc

import (
	"bytes"
	"slices"
	"strings"
)

// Kind is one of Avro's primitive or complex types.
type Kind string

// The kinds have the names that a schema gives them.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Int     Kind = "int"
	Long    Kind = "long"
	Float   Kind = "float"
	Double  Kind = "double"
	Bytes   Kind = "bytes"
	String  Kind = "string"
	Record  Kind = "record"
	Enum    Kind = "enum"
	Fixed   Kind = "fixed"
	Array   Kind = "array"
	Map     Kind = "map"
	Union   Kind = "union"
)

// Primitive reports whether the kind's name alone is a schema.
func (k Kind) Primitive() bool {
	return slices.Contains([]Kind{Null, Boolean, Int, Long, Float, Double, Bytes, String}, k)
}

// Named reports whether a type of this kind has a name of its own.
func (k Kind) Named() bool { return k == Record || k == Enum || k == Fixed }

// Logical is a logical type without its unit.
type Logical string

// The logical types. Decimal includes big-decimal.
const (
	Decimal        Logical = "decimal"
	UUID           Logical = "uuid"
	Date           Logical = "date"
	TimeOfDay      Logical = "time"
	Timestamp      Logical = "timestamp"
	LocalTimestamp Logical = "local-timestamp"
	Duration       Logical = "duration"
)

// Type is a schema, or a part of one. It must not be changed.
type Type struct {
	Kind Kind
	// Name is the full name of a named type, and otherwise the kind. It tells the branches
	// of a union apart.
	Name    string
	Aliases []string // full names
	Doc     string

	Fields        []Field
	Symbols       []string
	DefaultSymbol string
	Size          int
	Elem          *Type // of an array or a map
	Branches      []*Type

	// Logical is empty if the schema gives none, or one that Avro says to ignore.
	Logical Logical
	// LogicalName is the logical type as the schema spells it, such as timestamp-millis.
	LogicalName string
	PerSecond   int64 // the units in a second, for a time or a timestamp
	// Precision is 0 for a big-decimal, each of whose values has its own scale.
	Precision, Scale int
}

// Field is one of a record's fields.
type Field struct {
	Name    string
	Aliases []string
	Doc     string
	Type    *Type
	// Default is in Avro's binary encoding. It is nil if the field has no valid default.
	Default []byte
	// DefaultError says why a default is not valid. Its text follows "the default".
	DefaultError error
}

// SimpleName returns a full name without its namespace.
func SimpleName(full string) string { return full[strings.LastIndexByte(full, '.')+1:] }

// String names the type in a message.
func (t *Type) String() string {
	switch {
	case t.Kind == Union:
		names := make([]string, len(t.Branches))
		for i, b := range t.Branches {
			names[i] = b.Name
		}
		return "union [" + strings.Join(names, ", ") + "]"
	case t.Logical != "":
		return t.LogicalName
	case t.Kind.Named():
		return string(t.Kind) + " " + t.Name
	}
	return t.Name
}

// Branch returns the index of the union's branch with a name, or -1.
func (t *Type) Branch(name string) int {
	return slices.IndexFunc(t.Branches, func(b *Type) bool { return b.Name == name })
}

// Alternatives returns the branches of a union, or else the type itself.
func (t *Type) Alternatives() []*Type {
	if t.Kind == Union {
		return t.Branches
	}
	return []*Type{t}
}

// Optional returns the other branch of a union of null and one type, and otherwise nil.
func (t *Type) Optional() *Type {
	if null := t.Branch("null"); null >= 0 && len(t.Branches) == 2 {
		return t.Branches[1-null]
	}
	return nil
}

// Equal reports whether two types differ in nothing but docs, aliases and custom properties.
func Equal(a, b *Type) bool { return comparison{}.equal(a, b) }

// A comparison holds the pairs that are being compared or were found equal, so that it
// ends on recursive types.
type comparison map[[2]*Type]bool

func (c comparison) equal(a, b *Type) bool {
	if a == b || c[[2]*Type{a, b}] {
		return true
	}
	c[[2]*Type{a, b}] = true
	return a.Kind == b.Kind && a.Name == b.Name && a.Size == b.Size &&
		a.LogicalName == b.LogicalName && a.Precision == b.Precision && a.Scale == b.Scale &&
		slices.Equal(a.Symbols, b.Symbols) && a.DefaultSymbol == b.DefaultSymbol &&
		c.equal(a.Elem, b.Elem) && slices.EqualFunc(a.Branches, b.Branches, c.equal) &&
		slices.EqualFunc(a.Fields, b.Fields, func(f, g Field) bool {
			return f.Name == g.Name && bytes.Equal(f.Default, g.Default) && c.equal(f.Type, g.Type)
		})
}
