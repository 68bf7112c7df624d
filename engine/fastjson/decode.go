package fastjson

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// A decoder stores values over what is there already. That is how encoding/json comes to
// merge the values of a repeated key.
type decoder struct {
	jsontree.Scanner
	refusal error // the first fault, if an UnmarshalJSON method found it
}

// value reads the next value into v. If that is null and v cannot be nil, the fault is
// ifNull, which may be nil.
func (d *decoder) value(p *plan, v reflect.Value, ifNull error) {
	if d.Peek() == 'n' {
		if !p.nillable {
			d.Fail(ifNull)
		}
		if p.form != jsonForm && d.Accept("null") {
			if p.nillable {
				v.SetZero()
			}
			return
		}
	}
	switch p.form {
	case stringForm:
		v.SetString(string(d.Text()))
	case boolForm:
		v.SetBool(d.Bool())
	case intForm, uintForm, floatForm:
		d.require(setNumber(p.form, v, d.Number()))
	case numberForm:
		d.number(v)
	case structForm:
		d.object(p, v)
	case listForm:
		d.list(p, v)
	case mapForm:
		d.entries(p, v)
	case pointerForm:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.value(p.elem, v.Elem(), nil)
	case anyForm:
		if value := d.untyped(); !d.Failed() {
			v.Set(reflect.ValueOf(value))
		}
	case jsonForm:
		if raw := d.Raw(); !d.Failed() {
			d.refusal = v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(raw)
			d.Fail(d.refusal)
		}
	case textForm:
		if text := d.Text(); !d.Failed() {
			d.Fail(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text))
		}
	default:
		d.Fail(errMismatch)
	}
}

func (d *decoder) require(fits bool) {
	if !fits {
		d.Fail(errMismatch)
	}
}

// setNumber reports whether v can hold a number.
func setNumber(f form, v reflect.Value, number []byte) bool {
	switch f {
	case intForm:
		n, err := strconv.ParseInt(string(number), 10, 64)
		v.SetInt(n)
		return err == nil && v.Int() == n
	case uintForm:
		n, err := strconv.ParseUint(string(number), 10, 64)
		v.SetUint(n)
		return err == nil && v.Uint() == n
	}
	n, err := strconv.ParseFloat(string(number), v.Type().Bits())
	v.SetFloat(n)
	return err == nil
}

// number reads a json.Number, which may be in quotes.
func (d *decoder) number(v reflect.Value) {
	if d.Peek() != '"' {
		v.SetString(string(d.Number()))
		return
	}
	text := d.Text()
	d.require(isNumber(text))
	v.SetString(string(text))
}

func isNumber(text []byte) bool {
	s := jsontree.Scan(text, 0)
	return len(s.Number()) == len(text) && !s.Failed()
}

func (d *decoder) list(p *plan, v reflect.Value) {
	isSlice := p.nillable
	if d.Peek() == '"' && isSlice && v.Type().Elem().Kind() == reflect.Uint8 {
		content, err := base64.StdEncoding.AppendDecode([]byte{}, d.Text())
		d.Fail(err)
		v.SetBytes(content)
		return
	}
	i := 0
	for ; d.Item(i); i++ {
		if isSlice && i == v.Len() {
			if i == v.Cap() {
				v.Grow(4)
			}
			v.SetLen(i + 1)
		}
		if i < v.Len() {
			d.value(p.elem, v.Index(i), errNull)
		} else {
			d.Skip()
		}
		if d.Failed() {
			d.Within(i)
		}
	}
	switch {
	case !isSlice:
		for ; i < v.Len(); i++ {
			v.Index(i).SetZero()
		}
	case i == 0:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	default:
		v.SetLen(i)
	}
}

func (d *decoder) entries(p *plan, v reflect.Value) {
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	var key, value reflect.Value
	for i := 0; d.Member(i); i++ {
		if i == 0 {
			key, value = reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		}
		switch p.key.form {
		case stringForm:
			key.SetString(string(d.Key()))
		case intForm, uintForm:
			d.require(setNumber(p.key.form, key, d.Key()))
		default:
			key = reflect.New(key.Type()).Elem() // its method may keep its address
			d.require(d.Peek() == '"')
			d.value(p.key, key, nil)
			d.Colon()
		}
		if d.Failed() {
			return
		}
		value.SetZero()
		if d.value(p.elem, value, errNull); d.Failed() {
			d.Within(key.Interface())
			return
		}
		v.SetMapIndex(key, value)
	}
}

// untyped returns the next value as an any holds it.
func (d *decoder) untyped() any {
	switch d.Peek() {
	case '"':
		return string(d.Text())
	case 't', 'f':
		return d.Bool()
	case '[':
		items := []any{}
		for i := 0; d.Item(i); i++ {
			items = append(items, d.untyped())
		}
		return items
	case '{':
		members := map[string]any{}
		for i := 0; d.Member(i); i++ {
			key := string(d.Key())
			members[key] = d.untyped()
		}
		return members
	}
	if d.Accept("null") {
		return nil
	}
	n, err := strconv.ParseFloat(string(d.Number()), 64)
	d.require(err == nil)
	return n
}
