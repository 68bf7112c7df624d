package avro

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/avro"
	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// An example fills in optional values until it has richSteps values, and then takes the
// smallest. There is none if that takes maxSteps.
const (
	richSteps = 200
	maxSteps  = 5000
)

// examples makes up values for the types of one schema.
type examples struct {
	compiled codec.Compiled // nil if the schema does not compile
	open     map[*avsc.Type]bool
	steps    int
}

func newExamples(schema *codec.Schema) *examples {
	compiled, _ := avro.Codec.Compile(schema)
	return &examples{compiled: compiled, open: map[*avsc.Type]bool{}}
}

// of returns the example as the codec prints it, which also shows that it is valid.
func (e *examples) of(t *avsc.Type) []byte {
	e.steps = 0
	text := e.value(t, "example")
	if text == "" || e.compiled == nil {
		return nil
	}
	payload, err := e.compiled.FromJSON(t.Name, []byte(text))
	if err != nil {
		return nil
	}
	example, _ := e.compiled.ToJSON(payload)
	return example
}

// value returns JSON, or nothing if the value would hold a record that it is inside of.
func (e *examples) value(t *avsc.Type, name string) string {
	if e.steps += 1 + t.Size/16; e.steps > maxSteps || e.open[t] {
		return ""
	}
	switch t.Kind {
	case avsc.Record:
		return e.record(t)
	case avsc.Union:
		if t.Branch("null") >= 0 && e.steps > richSteps {
			return "null"
		}
		for _, branch := range t.Branches {
			if value := e.value(branch, name); value != "" && branch.Kind != avsc.Null {
				return `{"` + branch.Name + `":` + value + "}"
			}
		}
		if t.Branch("null") >= 0 {
			return "null"
		}
		return ""
	case avsc.Array, avsc.Map:
		item := ""
		if e.steps <= richSteps {
			item = e.value(t.Elem, name)
		}
		switch {
		case t.Kind == avsc.Array:
			return "[" + item + "]"
		case item == "":
			return "{}"
		}
		return `{"key":` + item + "}"
	}
	return scalarExample(t, name)
}

func (e *examples) record(t *avsc.Type) string {
	e.open[t] = true
	defer delete(e.open, t)
	var members []string
	for _, f := range t.Fields {
		value := e.value(f.Type, f.Name)
		if value == "" {
			return ""
		}
		members = append(members, `"`+f.Name+`":`+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

var scalarExamples = map[string]string{
	"null": "null", "boolean": "true", "int": "1", "long": "1", "float": "1.5", "double": "1.5", "bytes": `"bytes"`,

	string(avsc.UUID):           `"3f2b8c1e-7a54-4d09-9b6e-5c0d1a2e4f68"`,
	string(avsc.Date):           `"2030-01-15"`,
	string(avsc.TimeOfDay):      `"09:30:00"`,
	string(avsc.Timestamp):      `"2030-01-15T09:30:00Z"`,
	string(avsc.LocalTimestamp): `"2030-01-15T09:30:00"`,
	string(avsc.Duration):       `{"days":1}`,
}

func scalarExample(t *avsc.Type, name string) string {
	switch {
	case t.Logical == avsc.Decimal && t.Precision > 0 && t.Precision == t.Scale:
		return "0.1"
	case t.Logical == avsc.Decimal:
		return "1"
	case t.Logical != "":
		return scalarExamples[string(t.Logical)]
	case t.Kind == avsc.String:
		return `"` + name + `-1"`
	case t.Kind == avsc.Fixed:
		return strconv.Quote(strings.Repeat("x", t.Size))
	case t.Kind == avsc.Enum && len(t.Symbols) > 0:
		// The default is often a symbol such as UNKNOWN.
		i := slices.IndexFunc(t.Symbols, func(s string) bool { return s != t.DefaultSymbol })
		return strconv.Quote(t.Symbols[max(0, i)])
	}
	return scalarExamples[string(t.Kind)]
}
