package fastjson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"
)

// form is how a Go type is read.
type form uint8

const (
	nullForm form = iota // it takes no other value
	boolForm
	intForm
	uintForm
	floatForm
	stringForm
	numberForm // json.Number
	anyForm
	pointerForm
	listForm // a slice or an array
	mapForm
	structForm
	jsonForm // it has UnmarshalJSON
	textForm // it has UnmarshalText
)

// plan is what reflection found out about a type.
type plan struct {
	form      form
	nillable  bool
	key, elem *plan
	fields    []field
	byName    map[string]int // indexes of fields
}

var plans sync.Map // by reflect.Type

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, planner{}.plan(t, true))
	}
	return p.(*plan)
}

// A use is a type in a place where its methods count, or in one where they don't. For
// encoding/json they count if the type has a name, or is behind a pointer that has none.
type use struct {
	t       reflect.Type
	methods bool
}

// planner holds the plans that have been begun, as a type may contain itself.
type planner map[use]*plan

func (begun planner) plan(t reflect.Type, methods bool) *plan {
	if p := begun[use{t, methods}]; p != nil {
		return p
	}
	p := &plan{}
	begun[use{t, methods}] = p
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan:
		p.nillable = true
	}
	switch {
	case methods && has[json.Unmarshaler](t):
		p.form = jsonForm
	case methods && has[encoding.TextUnmarshaler](t):
		p.form = textForm
	case t == reflect.TypeFor[json.Number]():
		p.form = numberForm
	default:
		begun.byKind(p, t)
	}
	return p
}

func has[Method any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Method]())
}

func (begun planner) byKind(p *plan, t reflect.Type) {
	switch t.Kind() {
	case reflect.Interface:
		if t.NumMethod() == 0 {
			p.form = anyForm
		}
	case reflect.Pointer:
		p.form, p.elem = pointerForm, begun.plan(t.Elem(), t.Name() == "")
	case reflect.Slice, reflect.Array:
		p.form, p.elem = listForm, begun.plan(t.Elem(), t.Elem().Name() != "")
	case reflect.Map:
		key, hasText := scalarForm(t.Key()), has[encoding.TextUnmarshaler](t.Key())
		if hasText || key == stringForm || key == intForm || key == uintForm {
			p.form, p.key, p.elem = mapForm, &plan{form: key}, begun.plan(t.Elem(), t.Elem().Name() != "")
		}
		if hasText {
			p.key = begun.plan(t.Key(), true)
		}
	case reflect.Struct:
		p.form, p.fields, p.byName = structForm, fieldsOf(t), map[string]int{}
		for i := range p.fields {
			f := &p.fields[i]
			f.plan = begun.plan(f.Type, f.Type.Name() != "" && f.IsExported())
			p.byName[f.key] = i
		}
	default:
		p.form = scalarForm(t)
	}
}

// scalarForm goes by the type's kind alone.
func scalarForm(t reflect.Type) form {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return boolForm
	case t.Kind() == reflect.String:
		return stringForm
	case zero.CanInt():
		return intForm
	case zero.CanUint():
		return uintForm
	case zero.CanFloat():
		return floatForm
	}
	return nullForm
}
