package avro

import (
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

var (
	timeType        = reflect.TypeFor[time.Time]()
	timeOfDayType   = reflect.TypeFor[time.Duration]()
	durationType    = reflect.TypeFor[Duration]()
	decimalType     = reflect.TypeFor[Decimal]()
	ratType         = reflect.TypeFor[big.Rat]()
	objectType      = reflect.TypeFor[map[string]any]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func cannotHold(goType reflect.Type, t *avsc.Type) error {
	return fmt.Errorf("the Go type %s does not match the schema's %s", goType, t)
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

func isStringMap(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String
}

// sameName compares a Go name with an Avro name.
func sameName(goName, name string) bool {
	return strings.EqualFold(strings.ReplaceAll(goName, "_", ""), strings.ReplaceAll(name, "_", ""))
}

// A binding says where a struct holds each field of a record, or each branch of a union.
type binding struct {
	index [][]int // nil for a union's null
	err   error
}

// structs caches the bindings of one schema's types.
type structs struct{ bindings sync.Map }

// bind returns nil for a union and a struct that has no branches, and so is itself one.
func (s *structs) bind(t *avsc.Type, goType reflect.Type) *binding {
	type pair struct {
		t      *avsc.Type
		goType reflect.Type
	}
	b, ok := s.bindings.Load(pair{t, goType})
	if !ok {
		b = newBinding(t, goType)
		s.bindings.Store(pair{t, goType}, b)
	}
	return b.(*binding)
}

// member is a struct's field that takes part in the encoding.
type member struct {
	reflect.StructField
	tag    string
	branch bool
}

// membersOf includes the fields of embedded structs, as encoding/json does.
func membersOf(goType reflect.Type, index []int) []member {
	var members []member
	for f := range goType.Fields() {
		f.Index = slices.Concat(index, f.Index)
		options := strings.Split(f.Tag.Get("avro"), ",")
		switch tag := options[0]; {
		case tag == "-":
		case tag == "" && f.Type.Kind() == reflect.Struct && (f.Anonymous || f.IsExported() && slices.Contains(options, "inline")):
			members = append(members, membersOf(f.Type, f.Index)...)
		case f.IsExported():
			members = append(members, member{f, tag, slices.Contains(options[1:], "branch")})
		}
	}
	return members
}

// newBinding wants the two types to match in full. If either had more, a service that
// passes a value on would drop a part of it.
func newBinding(t *avsc.Type, goType reflect.Type) *binding {
	members := membersOf(goType, nil)
	if t.Kind == avsc.Union && !slices.ContainsFunc(members, func(m member) bool { return m.branch }) {
		return nil
	}
	var names []string
	for _, f := range t.Fields {
		names = append(names, f.Name)
	}
	for _, b := range t.Branches {
		names = append(names, b.Name)
	}
	b := &binding{index: make([][]int, len(names))}
	for _, m := range members {
		i := slices.Index(names, m.tag)
		if m.tag == "" {
			if i = slices.Index(names, m.Name); i < 0 {
				i = slices.IndexFunc(names, func(name string) bool { return sameName(m.Name, name) })
			}
		}
		switch {
		case i < 0:
			b.err = fmt.Errorf("the Go field %s.%s is not in the schema's %s: correct its avro tag, or tag it `avro:\"-\"`", goType, m.Name, t)
		case b.index[i] != nil:
			b.err = fmt.Errorf("the Go type %s has two fields for %q", goType, names[i])
		case t.Kind == avsc.Union && m.Type.Kind() != reflect.Pointer:
			b.err = fmt.Errorf("the Go field %s.%s is a branch of a union, so it must be a pointer", goType, m.Name)
		default:
			b.index[i] = m.Index
			continue
		}
		return b
	}
	for i, name := range names {
		if b.index[i] == nil && i != t.Branch("null") {
			b.err = fmt.Errorf("the Go type %s has no field for %q of the schema's %s: add one, or generate the type again", goType, name, t)
			break
		}
	}
	return b
}
