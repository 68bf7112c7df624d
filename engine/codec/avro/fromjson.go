package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// jsonEncoder turns one tree from package jsontree into Avro's binary encoding. It remembers
// what each array and object gave as each union, since trying the branches of nested unions
// would otherwise take exponential time.
type jsonEncoder map[unionOfTree]attempt

type unionOfTree struct {
	union *avsc.Type
	tree  uintptr
}

func (e jsonEncoder) value(out []byte, t *avsc.Type, tree any, depth int) (_ []byte, err error) {
	switch got, _ := formOfTree(tree); {
	case t.Kind == avsc.Union:
		key := unionOfTree{t, jsontree.Identity(tree)}
		a, ok := e[key]
		if !ok {
			if a = e.union(t, tree, depth); key.tree != 0 {
				e[key] = a
			}
		}
		return append(out, a.encoded...), a.err
	case !nests(t):
		return scalarFromJSON(out, t, tree)
	case got != formOf(t):
		return nil, wrongForm(t, got)
	case depth == maxDepth:
		return nil, errDeep
	}
	items, _ := tree.([]any)
	members, _ := tree.(map[string]any)
	if t.Kind == avsc.Record {
		return e.record(out, t, members, depth+1)
	}
	out = appendCount(out, len(items)+len(members))
	for i, item := range items {
		if out, err = e.value(out, t.Elem, item, depth+1); err != nil {
			return nil, atIndex(i, err)
		}
	}
	for _, m := range jsontree.Sorted(members) {
		if out, err = e.value(avsc.AppendSized(out, m.Key), t.Elem, m.Value, depth+1); err != nil {
			return nil, atKey(m.Key, err)
		}
	}
	return append(out, 0), nil
}

func wrongForm(t *avsc.Type, got form) error {
	return fmt.Errorf("got %s, but the schema's %s needs %s", got, t, formOf(t))
}

func (e jsonEncoder) record(out []byte, t *avsc.Type, members map[string]any, depth int) (_ []byte, err error) {
	unknown := maps.Clone(members)
	for _, f := range t.Fields {
		delete(unknown, f.Name)
	}
	if len(unknown) > 0 {
		return nil, unknownField(t, slices.Min(slices.Collect(maps.Keys(unknown))))
	}
	for _, f := range t.Fields {
		if value, ok := members[f.Name]; ok {
			out, err = e.value(out, f.Type, value, depth)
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

// union takes Avro's {"branch": value}, or else a bare value. A number goes to
// the first branch that holds it exactly. Another value must fit only one.
func (e jsonEncoder) union(t *avsc.Type, tree any, depth int) attempt {
	try := func(i int, tree any) attempt {
		encoded, err := e.value(binary.AppendVarint(nil, int64(i)), t.Branches[i], tree, depth)
		return attempt{encoded, err}
	}
	var tagged attempt
	if members, _ := tree.(map[string]any); len(members) == 1 {
		for key, value := range members {
			if i := taggedBranch(t, key); i >= 0 {
				if tagged = try(i, value); tagged.err == nil {
					return tagged
				}
			}
		}
	}
	got, _ := formOfTree(tree)
	var failures []error
	for _, usualForm := range []bool{true, false} {
		found, fitting := attempt{}, ""
		for i, branch := range t.Branches {
			if (formOf(branch) == got) != usualForm {
				continue
			}
			switch a := try(i, tree); {
			case a.err != nil && (usualForm || branch == t.Optional()):
				failures = append(failures, a.err)
			case a.err != nil:
			case got == jsonNumber:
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
	return attempt{err: fmt.Errorf(`got %s that fits no branch of the schema's %s: to see why, name its branch, as in {"branch": value}`, got, t)}
}

func scalarFromJSON(out []byte, t *avsc.Type, tree any) ([]byte, error) {
	got, text := formOfTree(tree)
	isInteger, isFloat := t.Kind == avsc.Int || t.Kind == avsc.Long, t.Kind == avsc.Float || t.Kind == avsc.Double
	switch {
	case isInteger && got == jsonNumber:
		n, err := parseInteger(t, text)
		if err != nil {
			return nil, err
		}
		return appendInteger(out, t, n)
	case isFloat && got == jsonNumber:
		f, err := jsontree.Float(json.Number(text), floatBits(t))
		if err != nil {
			return nil, err
		}
		return appendFloat(out, t, f)
	case isFloat && got == jsonString && notFinite[text] != 0:
		return appendFloat(out, t, notFinite[text])
	case textual(t) && (got == jsonString || got == formOf(t)):
		return appendText(out, t, text)
	case got != formOf(t):
		return nil, wrongForm(t, got)
	case t.Kind == avsc.Null:
		return out, nil
	case t.Kind == avsc.Boolean:
		return avsc.AppendBoolean(out, tree == true), nil
	case isInteger:
		n, err := parseTime(t, text)
		if err != nil {
			return nil, err
		}
		return appendInteger(out, t, n)
	case t.Logical == avsc.Duration:
		return durationFromJSON(out, tree.(map[string]any))
	}
	content, ok := avsc.BytesOf(text)
	if !ok {
		return nil, fmt.Errorf(`%.40q is not bytes: Avro's JSON has one character from \u0000 to \u00ff for each`, text)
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

func floatBits(t *avsc.Type) int {
	if t.Kind == avsc.Float {
		return 32
	}
	return 64
}

func durationFromJSON(out []byte, members map[string]any) ([]byte, error) {
	var d Duration
	parts := map[string]*uint32{"months": &d.Months, "days": &d.Days, "milliseconds": &d.Milliseconds}
	for key, value := range members {
		number, _ := value.(json.Number)
		n, err := strconv.ParseUint(string(number), 10, 32)
		if parts[key] == nil || err != nil {
			return nil, fmt.Errorf("a duration has only months, days and milliseconds, each from 0 to %d", uint32(math.MaxUint32))
		}
		*parts[key] = uint32(n)
	}
	return appendDuration(out, d), nil
}
