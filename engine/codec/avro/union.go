package avro

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// choose returns the branch of a union that a Go value belongs to, and that branch's value.
func (s *structs) choose(t *avsc.Type, outer reflect.Value) (int, reflect.Value, error) {
	v, null := indirect(outer), t.Branch("null")
	switch {
	case !v.IsValid() && null < 0:
		return 0, v, fmt.Errorf("the value is nil, but the schema's %s has no null", t)
	case !v.IsValid(), null >= 0 && (outer.Kind() == reflect.Slice || outer.Kind() == reflect.Map) && outer.IsNil():
		return null, reflect.Value{}, nil
	case t.Optional() != nil:
		return 1 - null, v, nil
	case v.Kind() == reflect.Struct:
		if b := s.bind(t, v.Type()); b != nil {
			return b.chosen(t, v)
		}
	case v.Type() == objectType && v.Len() == 1:
		key := v.MapKeys()[0]
		if i := t.Branch(key.String()); i >= 0 {
			return i, v.MapIndex(key), nil
		}
	}
	best, bestFit, tied := 0, noFit, false
	for i, branch := range t.Branches {
		if fit := s.fit(branch, v); fit > bestFit {
			best, bestFit, tied = i, fit, false
		} else if fit == bestFit {
			tied = true
		}
	}
	switch {
	case bestFit == noFit:
		return 0, v, fmt.Errorf("this %s fits no branch of the schema's %s", v.Type(), t)
	case tied:
		return 0, v, fmt.Errorf("this %s fits several branches of the schema's %s: name one, as in map[string]any{%q: value}",
			v.Type(), t, t.Branches[best].Name)
	}
	return best, v, nil
}

// chosen returns the one branch that a union's struct has set.
func (b *binding) chosen(t *avsc.Type, v reflect.Value) (int, reflect.Value, error) {
	if b.err != nil {
		return 0, v, b.err
	}
	chosen, value := t.Branch("null"), reflect.Value{}
	for i, index := range b.index {
		if index == nil || v.FieldByIndex(index).IsNil() {
			continue
		}
		if value.IsValid() {
			return 0, v, fmt.Errorf("%s has both %s and %s set, but a union holds one", v.Type(), t.Branches[chosen].Name, t.Branches[i].Name)
		}
		chosen, value = i, v.FieldByIndex(index)
	}
	if chosen < 0 {
		return 0, v, fmt.Errorf("%s has no field set, but the schema's %s has no null", v.Type(), t)
	}
	return chosen, value, nil
}

// How well a Go value fits a branch, from worst to best.
const (
	noFit      = iota
	canHold    // as a long holds an int32
	usualType  // as an int64 is for a long
	namedAfter // the Go type has the branch's name
)

func (s *structs) fit(t *avsc.Type, v reflect.Value) int {
	goType := v.Type()
	var fits bool
	switch t.Kind {
	case avsc.Null:
	case avsc.Array:
		fits = v.Kind() == reflect.Slice || v.Kind() == reflect.Array
	case avsc.Map:
		fits = isStringMap(goType)
	case avsc.Record:
		fits = v.Kind() == reflect.Struct && s.bind(t, goType).err == nil ||
			isStringMap(goType) && !slices.ContainsFunc(v.MapKeys(), func(key reflect.Value) bool { return !hasField(t, key.String()) })
	default:
		_, err := appendScalar(nil, t, v)
		fits = err == nil
	}
	switch {
	case t.Kind.Named() && goType.PkgPath() != "" && sameName(goType.Name(), avsc.SimpleName(t.Name)):
		return namedAfter
	case !fits:
		return noFit
	case isUsual(t, goType):
		return usualType
	}
	return canHold
}

// isUsual reports whether a Go type that fits a branch is the obvious choice for it.
func isUsual(t *avsc.Type, goType reflect.Type) bool {
	switch {
	case t.Logical == avsc.Decimal:
		return goType == decimalType || goType == ratType
	case t.Kind == avsc.Fixed:
		return goType.Kind() == reflect.Array
	case t.Kind == avsc.Array, t.Kind == avsc.Map:
		return !isBytes(goType)
	case t.Kind == avsc.Int && t.Logical == "" && goType.Kind() == reflect.Int32:
		return true
	}
	return !t.Kind.Named() && goType == usualGoType(t)
}

// usualGoType returns the type that a value has when it is decoded into an interface.
func usualGoType(t *avsc.Type) reflect.Type {
	switch {
	case onCalendar(t):
		return timeType
	case t.Logical == avsc.TimeOfDay:
		return timeOfDayType
	case t.Logical == avsc.Duration:
		return durationType
	case t.Logical == avsc.Decimal:
		return reflect.PointerTo(ratType)
	case textual(t):
		return reflect.TypeFor[string]()
	}
	return plainGoTypes[t.Kind]
}

var plainGoTypes = map[avsc.Kind]reflect.Type{
	avsc.Boolean: reflect.TypeFor[bool](),
	avsc.Int:     reflect.TypeFor[int](),
	avsc.Long:    reflect.TypeFor[int64](),
	avsc.Float:   reflect.TypeFor[float32](),
	avsc.Double:  reflect.TypeFor[float64](),
	avsc.Bytes:   reflect.TypeFor[[]byte](),
	avsc.Fixed:   reflect.TypeFor[[]byte](),
	avsc.Array:   reflect.TypeFor[[]any](),
	avsc.Map:     objectType,
	avsc.Record:  objectType,
}
