package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// fromJSON appends the binary encoding of a JSON value.
func fromJSON(out []byte, t *avsc.Type, v *jsonValue, depth int) (_ []byte, err error) {
	switch {
	case t.Kind == avsc.Union:
		a, ok := v.asUnion[t]
		if !ok {
			if a = unionFromJSON(t, v, depth); v.asUnion == nil {
				v.asUnion = map[*avsc.Type]attempt{}
			}
			v.asUnion[t] = a
		}
		return append(out, a.encoded...), a.err
	case !nests(t):
		return scalarFromJSON(out, t, v)
	case v.form != formOf(t):
		return nil, wrongForm(t, v)
	case depth == maxDepth:
		return nil, errDeep
	case t.Kind == avsc.Record:
		return recordFromJSON(out, t, v, depth+1)
	}
	out = appendCount(out, len(v.items)+len(v.members))
	for i, item := range v.items {
		if out, err = fromJSON(out, t.Elem, item, depth+1); err != nil {
			return nil, atIndex(i, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(v.members)) {
		if out, err = fromJSON(avsc.AppendSized(out, key), t.Elem, v.members[key], depth+1); err != nil {
			return nil, atKey(key, err)
		}
	}
	return append(out, 0), nil
}

func wrongForm(t *avsc.Type, v *jsonValue) error {
	return fmt.Errorf("got %s, but the schema's %s needs %s", v.form, t, formOf(t))
}

func recordFromJSON(out []byte, t *avsc.Type, v *jsonValue, depth int) (_ []byte, err error) {
	unknown := maps.Clone(v.members)
	for _, f := range t.Fields {
		delete(unknown, f.Name)
	}
	if len(unknown) > 0 {
		return nil, unknownField(t, slices.Min(slices.Collect(maps.Keys(unknown))))
	}
	for _, f := range t.Fields {
		if value := v.members[f.Name]; value != nil {
			out, err = fromJSON(out, f.Type, value, depth)
		} else {
			out, err = appendDefault(out, f)
		}
		if err != nil {
			return nil, inField(f.Name, err)
		}
	}
	return out, nil
}

func hasField(t *avsc.Type, name string) bool {
	return slices.ContainsFunc(t.Fields, func(f avsc.Field) bool { return f.Name == name })
}

func unknownField(t *avsc.Type, name string) error {
	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	return fmt.Errorf("%.40q is not a field of %s, which has %.200s", name, t, strings.Join(names, ", "))
}

func appendDefault(out []byte, f avsc.Field) ([]byte, error) {
	if f.Default == nil {
		return out, errors.New("it is missing, and the schema gives it no default")
	}
	return append(out, f.Default...), nil
}

// attempt is the outcome of encoding a value as a union.
type attempt struct {
	encoded []byte
	err     error
}

// taggedBranch returns the branch that a key names by its full name, or by a simple name
// that only it has. It returns -1 if there is none.
func taggedBranch(t *avsc.Type, key string) int {
	found := t.Branch(key)
	if found >= 0 {
		return found
	}
	for i, branch := range t.Branches {
		if avsc.SimpleName(branch.Name) == key {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

// unionFromJSON takes Avro's {"branch": value}, or else a bare value. A number goes to
// the first branch that holds it exactly. Another value must fit only one.
func unionFromJSON(t *avsc.Type, v *jsonValue, depth int) attempt {
	try := func(i int, v *jsonValue) attempt {
		encoded, err := fromJSON(binary.AppendVarint(nil, int64(i)), t.Branches[i], v, depth)
		return attempt{encoded, err}
	}
	var tagged attempt
	if len(v.members) == 1 {
		for key, value := range v.members {
			if i := taggedBranch(t, key); i >= 0 {
				if tagged = try(i, value); tagged.err == nil {
					return tagged
				}
			}
		}
	}
	var failures []error
	for _, usualForm := range []bool{true, false} {
		found, fitting := attempt{}, ""
		for i, branch := range t.Branches {
			if (formOf(branch) == v.form) != usualForm {
				continue
			}
			switch a := try(i, v); {
			case a.err != nil && (usualForm || branch == t.Optional()):
				failures = append(failures, a.err)
			case a.err != nil:
			case v.form == jsonNumber:
				return a
			case fitting != "":
				return attempt{err: fmt.Errorf("the value fits both %s and %s: name its branch, as in {%[1]q: value}", fitting, branch.Name)}
			default:
				found, fitting = a, branch.Name
			}
		}
		if fitting != "" {
			return found
		}
	}
	switch {
	case tagged.err != nil:
		return tagged
	case len(failures) == 1:
		return attempt{err: failures[0]}
	}
	return attempt{err: fmt.Errorf(`got %s that fits no branch of the schema's %s: to see why, name its branch, as in {"branch": value}`, v.form, t)}
}

func scalarFromJSON(out []byte, t *avsc.Type, v *jsonValue) ([]byte, error) {
	isInteger, isFloat := t.Kind == avsc.Int || t.Kind == avsc.Long, t.Kind == avsc.Float || t.Kind == avsc.Double
	switch {
	case isInteger && v.form == jsonNumber:
		n, err := parseInteger(t, v.text)
		if err != nil {
			return nil, err
		}
		return appendInteger(out, t, n)
	case isFloat && v.form == jsonNumber:
		f, err := parseFloat(t, v.text)
		if err != nil {
			return nil, err
		}
		return appendFloat(out, t, f)
	case isFloat && v.form == jsonString && notFinite[v.text] != 0:
		return appendFloat(out, t, notFinite[v.text])
	case textual(t) && (v.form == jsonString || v.form == formOf(t)):
		return appendText(out, t, v.text)
	case v.form != formOf(t):
		return nil, wrongForm(t, v)
	case t.Kind == avsc.Null:
		return out, nil
	case t.Kind == avsc.Boolean:
		return avsc.AppendBoolean(out, v.text == "true"), nil
	case isInteger:
		n, err := parseTime(t, v.text)
		if err != nil {
			return nil, err
		}
		return appendInteger(out, t, n)
	case t.Logical == avsc.Duration:
		return durationFromJSON(out, v)
	}
	content, ok := avsc.BytesOf(v.text)
	if !ok {
		return nil, fmt.Errorf(`%.40q is not bytes: Avro's JSON has one character from \u0000 to \u00ff for each`, v.text)
	}
	return appendBytes(out, t, content)
}

// notFinite has the strings that Java writes for what JSON has no number for.
var notFinite = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func parseInteger(t *avsc.Type, text string) (int64, error) {
	d, err := ParseDecimal(text)
	if err != nil {
		return 0, err
	}
	if d.scale() > 0 {
		return 0, fmt.Errorf("%.40s is not a whole number, which the schema's %s needs", text, t)
	}
	n, err := strconv.ParseInt(d.String(), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40s is out of range for %s", text, t)
	}
	return n, nil
}

// parseFloat takes the nearest float, as long as that has all the digits that were written.
// So a 32-bit float takes 0.1, but not 16777217.
func parseFloat(t *avsc.Type, text string) (float64, error) {
	written, err := ParseDecimal(text)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(text, floatBits(t))
	if err != nil {
		return 0, fmt.Errorf("%.40s is out of range for a %s", text, t)
	}
	for _, precision := range []int{-1, len(written.digits) - 1} {
		if held, _ := ParseDecimal(strconv.FormatFloat(f, 'e', precision, floatBits(t))); held == written {
			return f, nil
		}
	}
	return 0, fmt.Errorf("%.40s would be rounded to %s in a %s", text, strconv.FormatFloat(f, 'g', -1, floatBits(t)), t)
}

func floatBits(t *avsc.Type) int {
	if t.Kind == avsc.Float {
		return 32
	}
	return 64
}

func durationFromJSON(out []byte, v *jsonValue) ([]byte, error) {
	var d Duration
	parts := map[string]*uint32{"months": &d.Months, "days": &d.Days, "milliseconds": &d.Milliseconds}
	for key, value := range v.members {
		n, err := strconv.ParseUint(value.text, 10, 32)
		if parts[key] == nil || value.form != jsonNumber || err != nil {
			return nil, fmt.Errorf("a duration has only months, days and milliseconds, each from 0 to %d", uint32(math.MaxUint32))
		}
		*parts[key] = uint32(n)
	}
	return appendDuration(out, d), nil
}
