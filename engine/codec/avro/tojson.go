package avro

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// printer turns Avro's binary encoding into JSON.
type printer struct {
	*reader
	out []byte
}

func (p *printer) value(t *avsc.Type) {
	if !p.enter(t) {
		return
	}
	switch t.Kind {
	case avsc.Union:
		p.union(t)
	case avsc.Record:
		p.out = append(p.out, '{')
		p.eachField(t, func(i int, f *avsc.Field) { p.member(i, f.Name, f.Type) })
		p.out = append(p.out, '}')
	case avsc.Map:
		p.out = append(p.out, '{')
		seen := map[string]bool{}
		p.each(t, func(i int, key string) {
			if seen[key] {
				p.fail(errKeyTwice)
			}
			seen[key] = true
			p.member(i, key, t.Elem)
		})
		p.out = append(p.out, '}')
	case avsc.Array:
		p.out = append(p.out, '[')
		p.each(t, func(i int, _ string) {
			p.separate(i)
			p.value(t.Elem)
		})
		p.out = append(p.out, ']')
	default:
		p.out = p.appendScalar(p.out, t)
	}
	p.leave(t)
}

func (p *printer) separate(i int) {
	if i > 0 {
		p.out = append(p.out, ',')
	}
}

func (p *printer) member(i int, key string, t *avsc.Type) {
	p.separate(i)
	p.out = append(appendQuoted(p.out, key), ':')
	p.value(t)
}

// union prints the bare value, unless FromJSON could take it for another branch's.
func (p *printer) union(t *avsc.Type) {
	branch, start := p.branch(t), len(p.out)
	if p.value(branch); p.err != nil || !ambiguous(t, branch, p.out[start:]) {
		return
	}
	tag := append(appendQuoted([]byte{'{'}, branch.Name), ':')
	p.out = append(slices.Insert(p.out, start, tag...), '}')
}

func ambiguous(union, branch *avsc.Type, printed []byte) bool {
	if rest, ok := bytes.CutPrefix(printed, []byte(`{"`)); ok {
		if key, _, _ := bytes.Cut(rest, []byte(`"`)); taggedBranch(union, string(key)) >= 0 {
			return true
		}
	}
	if union.Optional() != nil {
		return false
	}
	// "NaN" and a time beyond the calendar are not in their type's usual form.
	unusual := (printed[0] == '"') != (formOf(branch) == jsonString)
	return unusual || slices.ContainsFunc(union.Branches, func(other *avsc.Type) bool {
		return other != branch && formOf(other) == formOf(branch)
	})
}

func (p *printer) appendScalar(out []byte, t *avsc.Type) []byte {
	switch {
	case t.Kind == avsc.Null:
		return append(out, "null"...)
	case t.Kind == avsc.Boolean:
		return strconv.AppendBool(out, p.boolean())
	case t.Kind == avsc.Int || t.Kind == avsc.Long:
		n := p.integer(t)
		if t.Logical != "" {
			if text, ok := formatTime(t, n); ok {
				return appendQuoted(out, text)
			}
		}
		return strconv.AppendInt(out, n, 10)
	case t.Kind == avsc.Float || t.Kind == avsc.Double:
		return appendJSONFloat(out, p.float(t), floatBits(t))
	case t.Logical == avsc.Decimal:
		d := p.decimal(t)
		return append(out, d.format(max(t.Scale, d.scale()))...)
	case t.Logical == avsc.Duration:
		d := p.duration(t)
		return fmt.Appendf(out, `{"months":%d,"days":%d,"milliseconds":%d}`, d.Months, d.Days, d.Milliseconds)
	case textual(t):
		return appendQuoted(out, p.textOf(t))
	}
	out = append(out, '"')
	for _, b := range p.bytes(t) {
		out = appendRune(out, rune(b), b > unicode.MaxASCII)
	}
	return append(out, '"')
}

func appendJSONFloat(out []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(out, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		out = appendRune(out, r, false)
	}
	return append(out, '"')
}

// appendRune escapes what a terminal would not show, as well as what JSON requires.
func appendRune(out []byte, r rune, escape bool) []byte {
	switch {
	case r == '"' || r == '\\':
		return append(out, '\\', byte(r))
	case r == '\n':
		return append(out, `\n`...)
	case !escape && unicode.IsPrint(r):
		return append(out, string(r)...)
	}
	for _, code := range utf16.AppendRune(nil, r) {
		out = fmt.Appendf(out, `\u%04x`, code)
	}
	return out
}
