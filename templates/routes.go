package templates

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kgen/kgen/specs"
)

// Route is one handler of a service, with the names that its starter has in package app.
type Route struct {
	specs.Route
	Topics    []string // of the inputs that have it
	HasID     bool     // they have id-from func
	Versioned bool
	Routed    bool // the wiring takes Routes
	Typed
	Output Output // of a processor

	File                        string // without .go
	Type                        string
	Decode, ID, Version, Handle string
}

// original has the names of the starter of a service with one topic.
var original = Route{File: "handler", Type: "Deposit", Decode: "Decode", ID: "ID", Version: "Version", Handle: "Handle"}

// routesOf returns the service's routes, of which a producer has none.
func routesOf(spec specs.Spec) (routes []Route) {
	if !spec.Consumes() {
		return nil
	}
	for _, r := range spec.Routes() {
		route := original
		if !r.Original {
			route = Route{
				File: "on_" + snake(r.GoName) + "_event", Type: r.GoName,
				Decode: "Decode" + r.GoName, ID: "IDOf" + r.GoName, Version: "VersionOf" + r.GoName, Handle: "Handle" + r.GoName,
			}
		}
		route.Route, route.HasID, route.Versioned, route.Routed = r, r.Input.IDKind() == specs.IDFunc, spec.Versioned(), spec.Routed()
		for _, in := range spec.Inputs {
			if slices.Contains(in.Events, r.Name) || len(in.Events) == 0 && in.Topic == r.Name {
				route.Topics = append(route.Topics, in.Topic)
				route.Input.Ordering = looser(route.Input.Ordering, in.Ordering)
			}
		}
		if len(route.Topics) > 1 {
			route.Input.Ordering = looser(route.Input.Ordering, specs.OrderPartition)
		}
		event := ""
		if len(r.Input.Events) > 0 {
			event = r.Name
		}
		if route.Typed = typedOf(spec, r.Input.Topic, event); route.hasSchema() {
			route.Type = route.Value.String()
		}
		if spec.Processes() {
			route.Output = outputOf(spec, route)
		}
		routes = append(routes, route)
	}
	return routes
}

func looser(a, b specs.Ordering) specs.Ordering {
	looseFirst := []specs.Ordering{specs.OrderNone, specs.OrderKey, specs.OrderPartition, specs.OrderTotal}
	return looseFirst[min(slices.Index(looseFirst, a), slices.Index(looseFirst, b))]
}

// Functions returns what main passes to the wiring for the route, where a is the App.
func (r Route) Functions() []string {
	functions := []string{"a." + r.Decode}
	if r.Original {
		functions[0] = "app." + r.Decode
	}
	if r.HasID {
		functions = append(functions, "app."+r.ID)
	}
	if r.Versioned {
		functions = append(functions, "app."+r.Version)
	}
	return append(functions, "a."+r.Handle)
}

// Suffix follows On and Route in the names of the route's constructor and type.
func (r Route) Suffix() string {
	if r.HasID {
		return "WithID"
	}
	return ""
}

// IsRouteFile reports whether a path is that of a route's starter, whose test needs no other.
func IsRouteFile(name string) bool {
	return strings.HasPrefix(name, appDir+"on_") && strings.HasSuffix(name, "_event.go")
}

// FirstHandlerFile returns the starter's file that the team of a consumer opens first.
func FirstHandlerFile(spec specs.Spec) string {
	file := original.File
	if routes := routesOf(spec); len(routes) > 0 {
		file = routes[0].File
	}
	return appDir + file + ".go"
}

// snake turns a Go name such as HTTPCallMade into http_call_made.
func snake(name string) string {
	var out strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		startsWord := i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1]))
		if startsWord {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// RecordKind is one event type of an input or, if it has none, all its records.
type RecordKind struct {
	specs.Input
	Type string
}

// RecordKinds returns those of every input.
func (d Data) RecordKinds() (kinds []RecordKind) {
	for _, in := range d.Inputs {
		if len(in.Events) == 0 {
			kinds = append(kinds, RecordKind{Input: in})
		}
		for _, name := range in.Events {
			kinds = append(kinds, RecordKind{in, name})
		}
	}
	return kinds
}

// HasOriginal reports whether the starter has the handler of a service with one topic.
func (d Data) HasOriginal() bool {
	return slices.ContainsFunc(d.Handlers(), func(r Route) bool { return r.Original })
}

// HasEvents reports whether any input has event types.
func (d Data) HasEvents() bool {
	return slices.ContainsFunc(d.Inputs, func(in specs.Input) bool { return len(in.Events) > 0 })
}

// HasIDFunc reports whether the team's code gives the ids of any input.
func (d Data) HasIDFunc() bool {
	return slices.ContainsFunc(d.Handlers(), func(r Route) bool { return r.HasID })
}
