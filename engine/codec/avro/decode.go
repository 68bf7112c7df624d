package avro

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// decoder reads Avro's binary encoding into Go values, which are zero to begin with.
type decoder struct {
	*reader
	structs *structs
}

func (d decoder) value(t *avsc.Type, v reflect.Value) {
	if !d.enter(t) {
		return
	}
	switch t.Kind {
	case avsc.Union:
		d.union(t, v)
	case avsc.Null:
		nillable := []reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}
		if !slices.Contains(nillable, v.Kind()) && v.Type().Size() > 0 {
			d.fail(fmt.Errorf("the value is null, which the Go type %s cannot hold: use a pointer", v.Type()))
		}
	default:
		d.concrete(t, v)
	}
	d.leave(t)
}

// allocate makes each pointer point to a new value, and returns the last.
func allocate(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	return v
}

func (d decoder) union(t *avsc.Type, v reflect.Value) {
	i := d.index(t, len(t.Branches))
	if i < 0 {
		return
	}
	branch := t.Branches[i]
	if branch.Kind != avsc.Null {
		v = allocate(v)
	}
	if v.Kind() == reflect.Struct && t.Optional() == nil {
		if b := d.structs.bind(t, v.Type()); b != nil {
			if d.fail(b.err); b.err == nil && branch.Kind != avsc.Null {
				d.value(branch, v.FieldByIndex(b.index[i]))
			}
			return
		}
	}
	d.value(branch, v)
	if v.Kind() == reflect.Interface && d.err == nil {
		// A value that could be written back as another branch carries its branch's name.
		chosen, _, err := d.structs.choose(t, v)
		if err != nil || chosen != i || t.Optional() == nil && usualGoType(branch) == objectType {
			v.Set(reflect.ValueOf(map[string]any{branch.Name: v.Interface()}))
		}
	}
}

// concrete reads a value that is neither a union nor null.
func (d decoder) concrete(t *avsc.Type, v reflect.Value) {
	v = allocate(v)
	switch {
	case v.Kind() == reflect.Interface && v.NumMethod() == 0:
		usual := reflect.New(usualGoType(t)).Elem()
		d.concrete(t, usual)
		v.Set(usual)
	case t.Kind == avsc.Record && v.Kind() == reflect.Struct:
		b := d.structs.bind(t, v.Type())
		d.fail(b.err)
		d.eachField(t, func(i int, f *avsc.Field) { d.value(f.Type, v.FieldByIndex(b.index[i])) })
	case t.Kind == avsc.Record && isStringMap(v.Type()):
		v.Set(reflect.MakeMap(v.Type()))
		d.eachField(t, func(_ int, f *avsc.Field) { d.entry(f.Name, f.Type, v) })
	case t.Kind == avsc.Map && isStringMap(v.Type()):
		v.Set(reflect.MakeMap(v.Type()))
		d.each(t, func(_ int, key string) { d.entry(key, t.Elem, v) })
	case t.Kind == avsc.Array && v.Kind() == reflect.Slice:
		// The slice grows with the items that are there, whatever the payload claims.
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		d.each(t, func(i int, _ string) {
			v.Grow(1)
			v.SetLen(i + 1)
			d.value(t.Elem, v.Index(i))
		})
	case t.Kind == avsc.Array && v.Kind() == reflect.Array:
		items := reflect.New(reflect.SliceOf(v.Type().Elem())).Elem()
		d.concrete(t, items)
		d.fill(v, items)
	default:
		d.scalar(t, v)
	}
}

func (d decoder) entry(key string, t *avsc.Type, m reflect.Value) {
	value, before := reflect.New(m.Type().Elem()).Elem(), m.Len()
	d.value(t, value)
	if m.SetMapIndex(reflect.ValueOf(key).Convert(m.Type().Key()), value); m.Len() == before {
		d.fail(errKeyTwice)
	}
}

func (d decoder) fill(array, items reflect.Value) {
	if items.Len() != array.Len() {
		d.fail(fmt.Errorf("the value has the length %d, which the Go type %s cannot hold", items.Len(), array.Type()))
	}
	reflect.Copy(array, items)
}

func (d decoder) scalar(t *avsc.Type, v reflect.Value) {
	goType := v.Type()
	switch {
	case t.Kind == avsc.Boolean && v.Kind() == reflect.Bool:
		v.SetBool(d.boolean())
	case t.Kind == avsc.Int || t.Kind == avsc.Long:
		d.fail(setInteger(v, t, d.integer(t)))
	case (t.Kind == avsc.Float || t.Kind == avsc.Double) && v.CanFloat():
		f := d.float(t)
		if v.SetFloat(f); v.Kind() == reflect.Float32 {
			d.fail(checkFloat32(f))
		}
	case textual(t) && v.Kind() == reflect.String:
		v.SetString(d.textOf(t))
	case t.Logical == avsc.Decimal && goType == decimalType:
		*v.Addr().Interface().(*Decimal) = d.decimal(t)
	case t.Logical == avsc.Duration && v.Kind() == reflect.Struct && durationType.ConvertibleTo(goType):
		v.Set(reflect.ValueOf(d.duration(t)).Convert(goType))
	case textual(t) && reflect.PointerTo(goType).Implements(unmarshalerType):
		if text := d.textOf(t); d.err == nil {
			d.fail(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)))
		}
	case holdsBytes(t) && v.Kind() == reflect.String:
		v.SetString(string(d.bytes(t)))
	case holdsBytes(t) && isBytes(goType) && v.Kind() == reflect.Slice:
		v.SetBytes(append([]byte{}, d.bytes(t)...))
	case holdsBytes(t) && isBytes(goType):
		d.fill(reflect.ValueOf(v.Bytes()), reflect.ValueOf(d.bytes(t)))
	default:
		d.fail(cannotHold(goType, t))
	}
}

func setInteger(v reflect.Value, t *avsc.Type, n int64) error {
	var fits bool
	switch {
	case v.Type() == timeType && onCalendar(t):
		*v.Addr().Interface().(*time.Time), fits = timeOf(t, n), true
	case v.Type() == timeOfDayType && t.Logical == avsc.TimeOfDay:
		v.SetInt(n * int64(unit(t)))
		fits = v.Int()/int64(unit(t)) == n
	case v.Type() == timeOfDayType && t.Logical != "", !v.CanInt() && !v.CanUint():
		return cannotHold(v.Type(), t)
	case v.CanInt():
		v.SetInt(n)
		fits = !v.OverflowInt(n)
	default:
		v.SetUint(uint64(n))
		fits = n >= 0 && !v.OverflowUint(uint64(n))
	}
	if !fits {
		return fmt.Errorf("%d is out of range for the Go type %s", n, v.Type())
	}
	return nil
}
