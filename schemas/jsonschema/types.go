package jsonschema

import (
	"errors"
	"slices"
)

// form is the kind of Go type that holds a value.
type form int

const (
	scalarForm form = iota
	sliceForm
	mapForm
	// The forms from here on are structs.
	objectForm
	tupleForm
	unionForm
	wrapperForm
)

const rawMessage = "json.RawMessage"

// goType is a Go type. It is written out where it is used, unless it is declared.
type goType struct {
	form     form
	kinds    kinds
	base     string  // of a scalar
	values   []value // of an enum
	elem     use     // of a slice or a map
	fields   []field
	rest     *goType // the map or slice for what the fields do not hold
	keywords []tag
	// impossible says why no value has the type.
	impossible error

	declared, root, building bool
	label                    label
	name                     string
	title, doc, file         string

	bundle *bundle
	parts  []*schema // that a value must satisfy
}

// use is a type in one place, which may allow null too.
type use struct {
	*goType
	nullable bool
}

type field struct {
	use
	name, property, doc string
	optional            bool
	tags                []tag
}

// tag is one key of a struct tag.
type tag struct{ key, value string }

func (t *goType) keyword(key string) (string, bool) {
	i := slices.IndexFunc(t.keywords, func(k tag) bool { return k.key == key })
	if i < 0 {
		return "", false
	}
	return t.keywords[i].value, true
}

// children returns the types that a value of t holds.
func (t *goType) children() (children []*goType) {
	for _, f := range t.fields {
		children = append(children, f.goType)
	}
	return slices.DeleteFunc(append(children, t.elem.goType, t.rest), func(t *goType) bool { return t == nil })
}

// reachable returns the types with all that they hold, in the order in which they are used.
func reachable(roots ...*goType) (all []*goType) {
	seen := map[*goType]bool{}
	var add func(types []*goType)
	add = func(types []*goType) {
		for _, t := range types {
			if !seen[t] {
				all, seen[t] = append(all, t), true
				add(t.children())
			}
		}
	}
	add(roots)
	return all
}

// checkFinite refuses a struct that would contain itself.
func checkFinite(root *goType) error {
	done := map[*goType]bool{} // false while a type is being checked
	var check func(t *goType) error
	check = func(t *goType) error {
		if finite, seen := done[t]; seen && !finite {
			return t.bundle.errorAt(t.parts[len(t.parts)-1], errors.New("the schema requires a value of its own type, without end: make that property optional, or allow null"))
		} else if seen {
			return nil
		}
		done[t] = false
		for _, f := range t.fields {
			if !f.optional && !f.nullable {
				if err := check(f.goType); err != nil {
					return err
				}
			}
		}
		done[t] = true
		return nil
	}
	for _, t := range reachable(root) {
		if err := check(t); err != nil {
			return err
		}
	}
	return nil
}
