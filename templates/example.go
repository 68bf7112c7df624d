package templates

import (
	"slices"
	"strings"
)

// Example is one set of a team's functions in a package's example of wiring.
type Example struct {
	Name  string // follows decode, id, version and handle
	Value GoType // zero for plain bytes
	HasID bool
}

// Type is that of the example's messages.
func (e Example) Type() string {
	if e.Value.Base == "" {
		return "[]byte"
	}
	return e.Value.String()
}

// ExampleOf returns the functions of a route. Those without a schema share one set.
func (d Data) ExampleOf(route Route) Example {
	if !route.hasSchema() {
		return Example{HasID: slices.ContainsFunc(d.Handlers(), func(r Route) bool { return r.HasID && !r.hasSchema() })}
	}
	example := Example{Value: route.Value, HasID: route.HasID}
	if d.Routed() {
		example.Name = route.GoName
	}
	return example
}

// Examples returns each set of functions once.
func (d Data) Examples() (examples []Example) {
	for _, route := range d.Handlers() {
		example := d.ExampleOf(route)
		if !slices.ContainsFunc(examples, func(other Example) bool { return other.Name == example.Name }) {
			examples = append(examples, example)
		}
	}
	return examples
}

// ExampleImports returns what those import for their types, as Go spells it.
func (d Data) ExampleImports() []string {
	examples := d.Examples()
	return slices.DeleteFunc(importsOf(d.Spec).lines, func(line string) bool {
		return !slices.ContainsFunc(examples, func(e Example) bool { return strings.HasSuffix(line, `"`+e.Value.Import+`"`) })
	})
}
