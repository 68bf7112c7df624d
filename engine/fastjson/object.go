package fastjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// object reads a struct.
func (d *decoder) object(p *plan, v reflect.Value) {
	seen := make([]bool, len(p.fields))
	next := 0 // keys usually come in the order of the fields
	for i := 0; d.Member(i); i++ {
		if next == len(p.fields) || !d.Accept(p.fields[next].opening) {
			key := d.Key()
			if d.Failed() {
				return
			}
			found := p.find(key)
			if found < 0 {
				if d.Skip(); d.Failed() {
					d.Within(string(key))
				}
				continue
			}
			next = found
		}
		f := &p.fields[next]
		if d.field(f, v); d.Failed() {
			d.Within(f.key)
		}
		seen[next] = true
		next++
	}
	for i := 0; i < len(seen) && !d.Failed(); i++ {
		if f := &p.fields[i]; !seen[i] && !f.optional && !f.nillable {
			if _, reached := f.in(v); reached {
				d.Fail(errAbsent)
				d.Within(f.key)
			}
		}
	}
}

func (d *decoder) field(f *field, object reflect.Value) {
	v, reached := f.in(object)
	for ; !reached; v, reached = f.in(object) {
		if !v.CanSet() { // the embedded type is not exported
			d.Fail(errMismatch)
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
	}
	ifNull := errAbsent
	if f.optional {
		ifNull = nil
	}
	if f.quoted == nil || d.Peek() == 'n' {
		d.value(f.plan, v, ifNull)
	} else {
		d.quoted(f, v, ifNull)
	}
}

// quoted reads a field with the option "string". Anything but a plain number is left to
// encoding/json, whose rules for the text in the quotes are not quite those of JSON.
func (d *decoder) quoted(f *field, v reflect.Value, ifNull error) {
	text := d.Text()
	switch {
	case d.Failed():
	case (f.form == intForm || f.form == uintForm || f.form == floatForm) && isNumber(text):
		d.require(setNumber(f.form, v, text))
	case string(text) == "null" && !f.nillable && ifNull != nil:
		d.Fail(ifNull)
	default:
		alone := reflect.New(f.quoted)
		alone.Elem().Field(0).Set(v)
		d.Fail(json.Unmarshal(fmt.Appendf(nil, `{"V":%s}`, jsontree.Append(nil, string(text))), alone.Interface()))
		v.Set(alone.Elem().Field(0))
		// A string within the string may be broken too.
		inner := jsontree.Scan(text, 0)
		if inner.Text(); errors.Is(inner.Finish(), jsontree.ErrHalfPair) {
			d.Fail(jsontree.ErrHalfPair)
		}
	}
}
