package fastjson

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A field is a struct's own field or an embedded struct's. Its Index leads from the outermost.
type field struct {
	reflect.StructField
	*plan
	key      string
	opening  string // the key as it is usually written, with its quotes and colon
	tagged   bool   // the key is from a tag
	optional bool   // by its tag
	// quoted is set for the option "string". It is a struct of this field alone.
	quoted reflect.Type
}

// fieldsOf returns the fields that encoding/json sets, in the order of their declarations.
func fieldsOf(t reflect.Type) (fields []field) {
	taken, visited := map[string]bool{}, map[reflect.Type]bool{}
	for level := []reflect.StructField{{Type: t}}; len(level) > 0; {
		var deeper []reflect.StructField
		rivals := map[string][]field{}
		for i, outer := range level {
			if visited[outer.Type] {
				continue
			}
			visited[outer.Type] = true
			own, embedded := declaredIn(outer)
			if slices.ContainsFunc(level[i+1:], func(other reflect.StructField) bool { return other.Type == outer.Type }) {
				own = slices.Concat(own, own) // a struct that is embedded twice is its own rival
			}
			for _, f := range own {
				rivals[f.key] = append(rivals[f.key], f)
			}
			deeper = append(deeper, embedded...)
		}
		// A key belongs to the first level that has it. There, a field must be the only one
		// with that key, or the only one with a tag.
		for key, candidates := range rivals {
			if len(candidates) > 1 {
				candidates = slices.DeleteFunc(candidates, func(f field) bool { return !f.tagged })
			}
			if len(candidates) == 1 && !taken[key] {
				fields = append(fields, candidates[0])
			}
			taken[key] = true
		}
		level = deeper
	}
	slices.SortFunc(fields, func(a, b field) int { return slices.Compare(a.Index, b.Index) })
	return fields
}

// declaredIn returns a struct's own fields, and the structs whose fields it takes over.
func declaredIn(outer reflect.StructField) (own []field, embedded []reflect.StructField) {
	for f := range outer.Type.Fields() {
		f.Index = slices.Concat(outer.Index, f.Index)
		base := f.Type
		if base.Kind() == reflect.Pointer && base.Name() == "" {
			base = base.Elem()
		}
		tag := f.Tag.Get("json")
		parts := strings.Split(tag, ",")
		name, options := parts[0], parts[1:]
		if strings.ContainsFunc(name, spoilsName) {
			name = ""
		}
		switch embeds := f.Anonymous && base.Kind() == reflect.Struct; {
		case tag == "-":
		case embeds && name == "":
			embedded = append(embedded, reflect.StructField{Type: base, Index: f.Index})
		case embeds || f.IsExported():
			key := cmp.Or(name, f.Name)
			made := field{
				StructField: f, key: key, opening: `"` + key + `":`, tagged: name != "",
				optional: slices.Contains(options, "omitzero") || slices.Contains(options, "omitempty"),
			}
			if slices.Contains(options, "string") && scalarForm(base) != nullForm {
				made.quoted = reflect.StructOf([]reflect.StructField{{Name: "V", Type: f.Type, Tag: `json:",string"`}})
			}
			own = append(own, made)
		}
	}
	return own, embedded
}

// spoilsName reports whether encoding/json ignores a tag's name that has a character.
func spoilsName(r rune) bool {
	if ' ' <= r && r <= '~' {
		return strings.ContainsRune("\"'\\`", r)
	}
	return !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// find returns the index of the field for a key, or -1. The very key comes before the first
// that differs only in case.
func (p *plan) find(key []byte) int {
	if i, ok := p.byName[string(key)]; ok {
		return i
	}
	name := string(key)
	for i := range p.fields {
		if strings.EqualFold(p.fields[i].key, name) {
			return i
		}
	}
	return -1
}

// in returns the field of a struct, or the first nil pointer on the way to it and false.
func (f *field) in(v reflect.Value) (_ reflect.Value, reached bool) {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				return v, false
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v, true
}
