package specs

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kgen/kgen/questions"
)

// A Route is one handler: that of an event type, which the inputs that list the
// type share, or that of an input without events.
type Route struct {
	Name   string // the event's type, or the topic: the key in service.OpenRoutes
	GoName string // such as OrderPlaced; no other route has it, in any case
	Input  Input  // the first that has it
	// Original is set for an input without events whose IDScope is group. It keeps
	// the functions of a service with one topic: Decode, ID, Version and App.Handle.
	Original bool
}

// starterNames are what the starter declares in package app. A route cannot have
// one of them, and a team cannot rename the events that others send, so such a
// route gets the suffix Event.
var starterNames = []string{
	"Accept", "App", "Configure", "Decode", "Deposit", "Encode", "ID", "Migrate",
	"New", "ParseLine", "Partition", "Publish", "Transfer", "Version",
}

// routePrefixes begin the names of the functions that the starter declares for a route.
var routePrefixes = []string{"IDOf", "VersionOf"}

// Routed reports whether the service has a handler for each event type or input.
func (s Spec) Routed() bool {
	return s.Consumes() && (len(s.Inputs) > 1 || len(s.input().Events) > 0 || s.input().IDScope == ScopeTopic)
}

// Routes returns the service's handlers, in the order of its inputs and their
// events. A service that is not Routed has one, which is Original.
func (s Spec) Routes() []Route {
	if !s.Routed() {
		return []Route{{Name: s.Topic, GoName: GoName(s.Topic), Input: s.input(), Original: true}}
	}
	var routes []Route
	var events []string
	for _, in := range s.Inputs {
		if len(in.Events) == 0 {
			routes = append(routes, newRoute(in.Topic, in))
		}
		for _, name := range in.Events {
			if !slices.Contains(events, name) {
				events, routes = append(events, name), append(routes, newRoute(name, in))
			}
		}
	}
	return routes
}

func newRoute(name string, in Input) Route {
	r := Route{Name: name, GoName: GoName(name), Input: in, Original: len(in.Events) == 0 && in.IDScope == ScopeGroup}
	if !r.Original && slices.Contains(starterNames, r.GoName) {
		r.GoName += "Event"
	}
	return r
}

// String names what the route handles, for a message.
func (r Route) String() string {
	if len(r.Input.Events) == 0 {
		return "the topic " + r.Name
	}
	return "the event type " + r.Name
}

// GoName returns an exported Go identifier for a topic or an event type. Both
// order.placed and ORDER_PLACED give OrderPlaced. A name that cannot begin with
// a capital letter gets an X before it.
func GoName(text string) string {
	if !strings.ContainsFunc(text, unicode.IsLower) {
		text = strings.ToLower(text)
	}
	var name []rune
	startsWord := true
	for _, r := range text {
		switch {
		case unicode.IsMark(r): // a part of its word, but Go allows none in a name
		case !inWord(r):
			startsWord = true
		case startsWord:
			name, startsWord = append(name, unicode.ToUpper(r)), false
		default:
			name = append(name, r)
		}
	}
	if len(name) == 0 || !unicode.IsUpper(name[0]) {
		return "X" + string(name)
	}
	return string(name)
}

// inWord reports whether r is allowed both in a Go name and in the name of a module's file.
func inWord(r rune) bool { return unicode.IsLetter(r) || '0' <= r && r <= '9' }

func checkRoutes(s *Spec) *Refusal {
	if !s.Routed() {
		return nil
	}
	routes := s.Routes()
	for i := range routes {
		r := &routes[i]
		if len(r.Input.Events) == 0 && !r.Original && len(r.Name) > maxTypeLen {
			return Refuse(nil, "a handler and its file are named after %s, which is longer than the limit of %d characters: use a shorter name here, and give the real one in the topic's variable", r, maxTypeLen)
		}
		for j := range routes {
			if i != j && r.collidesWith(&routes[j]) {
				return Refuse(nil, "%s and %s would have the same name in Go or as files, %s: if they are one event, keep one spelling, and otherwise handle them in separate services, or in one handler by listing no events",
					r, &routes[j], r.GoName)
			}
		}
	}
	for i := range s.Inputs {
		if refusal := checkSharedEvents(&s.Inputs[i], routes); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (r *Route) collidesWith(other *Route) bool {
	prefix, isDerived := strings.CutSuffix(r.GoName, other.GoName)
	return r.Name == other.Name || strings.EqualFold(r.GoName, other.GoName) || isDerived && slices.Contains(routePrefixes, prefix)
}

// checkSharedEvents refuses an input that needs other functions for an event
// than the first input that lists it.
func checkSharedEvents(in *Input, routes []Route) *Refusal {
	for i := range routes {
		name, first := routes[i].Name, &routes[i].Input
		switch {
		case !slices.Contains(in.Events, name):
		case in.Codec != first.Codec:
			return Refuse(questions.Answers{questions.InputKey(in.Topic, KeyCodec): string(first.Codec)},
				"%s and %s share the handler of %s, so they need the same codec, and have %s and %s", first.Topic, in.Topic, name, first.Codec, in.Codec)
		case (in.IDFrom == IDFunc) != (first.IDFrom == IDFunc):
			return Refuse(questions.Answers{questions.InputKey(in.Topic, KeyIDFrom): first.IDFrom},
				"%s and %s share the handler of %s, so both need id-from func or neither, and they have %s and %s", first.Topic, in.Topic, name, first.IDFrom, in.IDFrom)
		}
	}
	return nil
}
