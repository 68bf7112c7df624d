package jsonschema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// label is what a type's name is made from: its own name in the schema, or else that of
// the type which holds it, with a suffix.
type label struct {
	own    string
	parent *goType
	suffix string
}

// inner returns the label for the elements of a slice or a map: OrderLine for OrderLines.
func (l label) inner(suffix string) label {
	if l.own != "" {
		return label{suffix: singular(l.own, suffix)}
	}
	return label{parent: l.parent, suffix: singular(l.suffix, suffix)}
}

func singular(name, suffix string) string {
	for _, rule := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}, {"uses", "us"}, {"ss", ""}, {"us", ""}, {"is", ""}} {
		if stem, ok := strings.CutSuffix(name, rule[0]); ok && rule[1] != "" {
			return stem + rule[1]
		} else if ok {
			return name + suffix
		}
	}
	if stem, ok := strings.CutSuffix(name, "s"); ok {
		return stem
	}
	return name + suffix
}

// nameTypes names the declared types, and returns them. A record's type has the first
// choice, and then each that has a name in the schema.
func nameTypes(roots []*goType, names schemas.Names) []declaration {
	const longest = 60 // bytes of a parent's name that is worth repeating
	var name func(t *goType) string
	name = func(t *goType) string {
		if t == nil {
			return ""
		}
		if t.name != "" {
			return t.name
		}
		if own := t.label.own; own != "" && !names[own] {
			t.name = names.Take(own)
			return t.name
		}
		parent := name(t.label.parent)
		if len(parent) > longest {
			parent = ""
		}
		if t.label.own != "" {
			t.name = names.Take(parent + t.label.own)
		} else {
			t.name = names.Take(parent + t.label.suffix)
		}
		return t.name
	}
	declared := slices.DeleteFunc(reachable(roots...), func(t *goType) bool { return !t.declared })
	for _, t := range slices.Concat(roots, slices.DeleteFunc(slices.Clone(declared), func(t *goType) bool { return t.label.own == "" }), declared) {
		name(t)
	}
	result := make([]declaration, len(declared))
	for i, t := range declared {
		result[i].goType = t
		for j := 0; t.isEnum() && j < len(t.values); j++ {
			result[i].names = append(result[i].names, names.Take(t.name+valueName(t.values[j])))
		}
	}
	return result
}

// declaration is a declared type, with the names of its values if it is an enum.
type declaration struct {
	*goType
	names []string
}

func valueName(v value) string {
	text, isText := v.tree.(string)
	switch {
	case !isText && v.source != nil && v.source.Title != "":
		text = v.source.Title
	case !isText:
		text = strings.Replace(v.key, "-", "minus ", 1)
	case text == "":
		text = "empty"
	}
	if name := gotext.Camel(text); name != "" {
		return name
	}
	return "Value"
}

// fieldNames returns the names that no field of a struct may have.
func fieldNames() schemas.Names {
	return schemas.Names{"MarshalJSON": true, "UnmarshalJSON": true, "JSONKeywords": true}
}

// className matches a title such as com.shop.Order, which Java's and Kafka Connect's serializers write.
var className = regexp.MustCompile(`^(?:[\w-]+\.)+([A-Z]\w*)$`)

// typeName returns the Go name for a title.
func typeName(title string) string { return gotext.Exported(className.ReplaceAllString(title, "$1")) }
