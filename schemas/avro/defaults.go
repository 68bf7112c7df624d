package avro

import (
	"slices"
	"strconv"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/jsondoc"
)

// badDefault looks for a default that made the parser refuse the schema, as the parser's
// own error has no line.
func (w *writer) badDefault() error {
	c := defaultCheck{writer: w, known: map[typedValue]bool{}}
	for _, record := range w.order {
		for i, fieldType := range record.children {
			field := record.json.Get("fields").Items[i]
			value := field.Get("default")
			if value == nil || c.fits(fieldType, value) {
				continue
			}
			cure := ""
			switch {
			case value.Kind == jsondoc.Null:
				cure = `: to allow null, make the type a union that begins with "null"`
			case value.Kind == jsondoc.String && value.Text == "null":
				cure = ": write null without the quotes"
			}
			return record.file.errorf(value, "the default of the field %s, %.60s, is not a value of its %s type%s",
				field.Get("name").Text, value.JSON(), w.resolved(fieldType).kind, cure)
		}
	}
	return nil
}

type typedValue struct {
	t     *node
	value *jsondoc.Node
}

type defaultCheck struct {
	*writer
	known map[typedValue]bool // keeps nested unions from taking exponential time
}

func (c defaultCheck) fits(t *node, value *jsondoc.Node) bool {
	key := typedValue{c.resolved(t), value}
	if _, ok := c.known[key]; !ok {
		c.known[key] = c.check(key.t, value)
	}
	return c.known[key]
}

func (c defaultCheck) check(t *node, value *jsondoc.Node) bool {
	isString, chars := value.Kind == jsondoc.String, []rune(value.Text)
	isBytes := isString && !slices.ContainsFunc(chars, func(r rune) bool { return r > 0xff })
	switch t.kind {
	case avsc.Null:
		return value.Kind == jsondoc.Null
	case avsc.Boolean:
		return value.Kind == jsondoc.Bool
	case avsc.Int, avsc.Long:
		n, err := strconv.ParseInt(value.Text, 10, 64)
		return value.Kind == jsondoc.Number && err == nil && (t.kind == avsc.Long || int64(int32(n)) == n)
	case avsc.Float, avsc.Double:
		return value.Kind == jsondoc.Number
	case avsc.String:
		return isString
	case avsc.Bytes:
		return isBytes
	case avsc.Fixed:
		return isBytes && strconv.Itoa(len(chars)) == t.json.Get("size").Text
	case avsc.Enum:
		return isString && slices.ContainsFunc(t.json.Get("symbols").Items, func(s *jsondoc.Node) bool { return s.Text == value.Text })
	case avsc.Union:
		return slices.ContainsFunc(t.children, func(branch *node) bool { return c.fits(branch, value) })
	case avsc.Array:
		return value.Kind == jsondoc.Array &&
			!slices.ContainsFunc(value.Items, func(item *jsondoc.Node) bool { return !c.fits(t.children[0], item) })
	case avsc.Map:
		return value.Kind == jsondoc.Object &&
			!slices.ContainsFunc(value.Members, func(m jsondoc.Member) bool { return !c.fits(t.children[0], m.Value) })
	}
	for i, field := range t.json.Get("fields").Items {
		own := value.Get(field.Get("name").Text)
		if own == nil && field.Get("default") == nil || own != nil && !c.fits(t.children[i], own) {
			return false
		}
	}
	return value.Kind == jsondoc.Object
}
