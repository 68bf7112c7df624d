package strictjson

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// form is how a Go type is written. Its text is what a message says was wanted.
type form string

const (
	boolForm     form = "a boolean"
	stringForm   form = "a string"
	integerForm  form = "an integer"
	floatForm    form = "a number"
	decimalForm  form = "a decimal number"
	timeForm     form = "a date-time"
	rawForm      form = "any value"
	sliceForm    form = "an array"
	tupleForm    form = "an array of fixed items"
	mapForm      form = "an object of any keys"
	objectForm   form = "an object"
	unionForm    form = "one of several types"
	wrapperForm  form = "a wrapped value"
	pointerForm  form = "a value"
	optionalForm form = "a value or null"
)

// plan is what reflection found out about a type, with the keywords of one use of it.
type plan struct {
	form     form
	nullable bool // nil stands for null
	rounds   bool // the schema says that the number is a float, so the nearest one will do
	enum     bool
	checks   []check
	constant *any
	elem     *plan
	fields   []field
	known    map[string]bool // the names of the fields
	rest     *field
}

type field struct {
	*plan
	index    int
	name     string
	optional bool
	fallback *any // the schema's default
	// A variant is preferred for an object in which the property discriminator is selector.
	discriminator, selector string
}

func (f *field) isConstant() bool {
	return f.constant != nil || f.form == pointerForm && f.elem.constant != nil
}

type enum interface{ Valid() bool }

var plans sync.Map // by reflect.Type

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, planner{}.plan(t, tags{}))
	}
	return p.(*plan)
}

// planner holds the plans of named types, which may contain themselves.
type planner map[reflect.Type]*plan

func (named planner) plan(t reflect.Type, keywords tags) *plan {
	p := &plan{}
	switch zero := reflect.Zero(t).Interface(); zero.(type) {
	case time.Time:
		p.form = timeForm
	case json.Number:
		p.form = decimalForm
	case json.RawMessage:
		p.form = rawForm
	default:
		if t.Kind() == reflect.Pointer {
			return &plan{form: pointerForm, nullable: true, elem: named.plan(t.Elem(), keywords)}
		}
		if _, ok := zero.(interface{ optional() }); ok {
			return &plan{form: optionalForm, elem: named.plan(t.Field(0).Type, keywords)}
		}
		if known, ok := named[t]; ok {
			return known
		}
		if t.PkgPath() != "" {
			named[t], keywords = p, tags{}
		}
		if own, ok := zero.(interface{ JSONKeywords() string }); ok {
			keywords.tag = reflect.StructTag(own.JSONKeywords())
		}
		_, p.enum = zero.(enum)
		named.byKind(p, t, keywords)
	}
	p.checks, p.constant = keywords.checks(), keywords.value("const")
	p.nullable, p.rounds = keywords.is("nullable", "true"), keywords.is("format", "double")
	return p
}

func (named planner) byKind(p *plan, t reflect.Type, keywords tags) {
	switch t.Kind() {
	case reflect.Bool:
		p.form = boolForm
	case reflect.String:
		p.form = stringForm
	case reflect.Int64, reflect.Uint64:
		p.form = integerForm
	case reflect.Float64:
		p.form = floatForm
	case reflect.Slice:
		p.form, p.elem = sliceForm, named.plan(t.Elem(), keywords.items())
	case reflect.Map:
		p.form, p.elem = mapForm, named.plan(t.Elem(), keywords.items())
	case reflect.Struct:
		p.form, p.known = objectForm, map[string]bool{}
		for i := range t.NumField() {
			named.addField(p, t.Field(i))
		}
	default:
		panic(fmt.Sprintf("strictjson: kgen generates no %s", t))
	}
}

func (named planner) addField(p *plan, of reflect.StructField) {
	keywords := tags{tag: of.Tag}
	name, option, _ := strings.Cut(of.Tag.Get("json"), ",")
	if property, ok := keywords.get("property"); ok {
		name = property
	}
	f := field{
		plan: named.plan(of.Type, keywords), index: of.Index[0], name: name,
		optional: option == "omitzero" || keywords.is("optional", "true"), fallback: keywords.value("default"),
	}
	switch of.Tag.Get("as") {
	case "rest":
		p.rest = &f
		return
	case "item":
		p.form = tupleForm
	case "value":
		p.form = wrapperForm
	case "variant":
		p.form, f.name, f.optional = unionForm, of.Name, true
		f.discriminator, f.selector = of.Tag.Get("when"), of.Tag.Get("is")
	}
	if f.optional && f.form == pointerForm {
		f.nullable = false // nil stands for absent
	}
	p.fields, p.known[f.name] = append(p.fields, f), true
}

// check applies the keywords to a value, which is given in both of its forms.
func (p *plan) check(tree any, v reflect.Value) error {
	if p.enum && !v.Interface().(enum).Valid() {
		return wrongValue{fmt.Errorf("%s is not a value of the enum %s", jsontree.Brief(tree), v.Type().Name())}
	}
	for _, check := range p.checks {
		if err := check(tree); err != nil {
			return err
		}
	}
	return nil
}
