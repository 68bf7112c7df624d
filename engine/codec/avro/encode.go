package avro

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// encoder turns a Go value into Avro's binary encoding.
type encoder struct {
	out     []byte
	depth   int
	structs *structs
}

// indirect follows pointers and interfaces. It returns the zero Value for nil.
func indirect(v reflect.Value) reflect.Value {
	for i := 0; i < maxDepth && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface); i++ {
		v = v.Elem()
	}
	return v
}

// addressOf returns a pointer to v, or else to a copy.
func addressOf(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v.Addr()
	}
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p
}

func (e *encoder) value(t *avsc.Type, v reflect.Value) (err error) {
	if t.Kind == avsc.Union {
		i, v, err := e.structs.choose(t, v)
		if err != nil {
			return err
		}
		e.out, _ = appendInteger(e.out, t, int64(i))
		return e.value(t.Branches[i], v)
	}
	v = indirect(v)
	switch {
	case t.Kind == avsc.Null && (!v.IsValid() || v.Type().Size() == 0):
		return nil
	case !v.IsValid():
		return fmt.Errorf("the value is nil, but the schema's %s cannot be null", t)
	case !nests(t):
		e.out, err = appendScalar(e.out, t, v)
		return err
	case e.depth == maxDepth:
		return errDeep
	}
	e.depth++
	switch {
	case t.Kind == avsc.Record && v.Kind() == reflect.Struct:
		err = e.record(t, v)
	case t.Kind == avsc.Record && isStringMap(v.Type()):
		err = e.recordFromMap(t, v)
	case t.Kind == avsc.Array && (v.Kind() == reflect.Slice || v.Kind() == reflect.Array):
		err = e.array(t, v)
	case t.Kind == avsc.Map && isStringMap(v.Type()):
		err = e.entries(t, v)
	default:
		err = cannotHold(v.Type(), t)
	}
	e.depth--
	return err
}

func (e *encoder) record(t *avsc.Type, v reflect.Value) error {
	b := e.structs.bind(t, v.Type())
	if b.err != nil {
		return b.err
	}
	for i, index := range b.index {
		if err := e.value(t.Fields[i].Type, v.FieldByIndex(index)); err != nil {
			return inField(t.Fields[i].Name, err)
		}
	}
	return nil
}

func (e *encoder) recordFromMap(t *avsc.Type, v reflect.Value) error {
	for _, key := range sortedKeys(v) {
		if !hasField(t, key.String()) {
			return unknownField(t, key.String())
		}
	}
	for _, f := range t.Fields {
		var err error
		if value := v.MapIndex(reflect.ValueOf(f.Name).Convert(v.Type().Key())); value.IsValid() {
			err = e.value(f.Type, value)
		} else {
			e.out, err = appendDefault(e.out, f)
		}
		if err != nil {
			return inField(f.Name, err)
		}
	}
	return nil
}

func (e *encoder) array(t *avsc.Type, v reflect.Value) error {
	e.out = appendCount(e.out, v.Len())
	for i := range v.Len() {
		if err := e.value(t.Elem, v.Index(i)); err != nil {
			return atIndex(i, err)
		}
	}
	e.out = append(e.out, 0)
	return nil
}

func (e *encoder) entries(t *avsc.Type, v reflect.Value) error {
	e.out = appendCount(e.out, v.Len())
	for _, key := range sortedKeys(v) {
		if !utf8.ValidString(key.String()) {
			return atKey(key.String(), errNotUTF8)
		}
		e.out = avsc.AppendSized(e.out, key.String())
		if err := e.value(t.Elem, v.MapIndex(key)); err != nil {
			return atKey(key.String(), err)
		}
	}
	e.out = append(e.out, 0)
	return nil
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	return keys
}

func appendScalar(out []byte, t *avsc.Type, v reflect.Value) ([]byte, error) {
	goType := v.Type()
	switch {
	case t.Kind == avsc.Boolean && v.Kind() == reflect.Bool:
		return avsc.AppendBoolean(out, v.Bool()), nil
	case t.Kind == avsc.Int || t.Kind == avsc.Long:
		n, err := integerOf(t, v)
		if err != nil {
			return out, err
		}
		return appendInteger(out, t, n)
	case (t.Kind == avsc.Float || t.Kind == avsc.Double) && v.CanFloat():
		return appendFloat(out, t, v.Float())
	case textual(t) && v.Kind() == reflect.String:
		return appendText(out, t, v.String())
	case t.Logical == avsc.Decimal && goType == decimalType:
		d, _ := reflect.TypeAssert[Decimal](v)
		return appendDecimal(out, t, d)
	case t.Logical == avsc.Decimal && goType == ratType:
		d, err := DecimalFromRat(addressOf(v).Interface().(*big.Rat))
		if err != nil {
			return out, err
		}
		return appendDecimal(out, t, d)
	case t.Logical == avsc.Duration && goType.ConvertibleTo(durationType):
		return appendDuration(out, v.Convert(durationType).Interface().(Duration)), nil
	case textual(t) && reflect.PointerTo(goType).Implements(marshalerType):
		text, err := addressOf(v).Interface().(encoding.TextMarshaler).MarshalText()
		if err != nil {
			return out, err
		}
		return appendText(out, t, string(text))
	case holdsBytes(t) && v.Kind() == reflect.String:
		return appendBytes(out, t, []byte(v.String()))
	case holdsBytes(t) && isBytes(goType):
		if v.Kind() == reflect.Array {
			v = addressOf(v).Elem()
		}
		return appendBytes(out, t, v.Bytes())
	}
	return out, cannotHold(goType, t)
}

// holdsBytes reports whether any bytes of the right length are a value of the type.
func holdsBytes(t *avsc.Type) bool {
	return t.Logical != avsc.Decimal &&
		(t.Kind == avsc.Bytes || t.Kind == avsc.Fixed || t.Kind == avsc.String && t.Logical == "")
}

func integerOf(t *avsc.Type, v reflect.Value) (int64, error) {
	switch {
	case v.Type() == timeType && onCalendar(t):
		at, _ := reflect.TypeAssert[time.Time](v)
		return unitsOf(t, at)
	case v.Type() == timeOfDayType && t.Logical == avsc.TimeOfDay:
		return unitsOfDay(t, time.Duration(v.Int()))
	case v.Type() == timeOfDayType && t.Logical != "": // its nanoseconds would pass for another unit
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return 0, fmt.Errorf("%d is out of range for %s", v.Uint(), t)
	case v.CanUint():
		return int64(v.Uint()), nil
	}
	return 0, cannotHold(v.Type(), t)
}
