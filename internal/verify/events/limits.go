package events

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/specs"
)

// limits says what the runs do not show.
func (l *lab) limits(j *judge, faulty []*run) (limits []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			limits = append(limits, fmt.Sprintf(format, args...))
		}
	}
	wrote := slices.ContainsFunc(state.Parts(j.first.states), func(p state.Part) bool {
		return p.Kind != state.Letters && len(j.first.states.Final(p)) > 0
	})
	add(!wrote, "The handler wrote no row, Redis key or output that verify can see, so this shows only that it fails for the same events in every run.")
	add(true, "What the handler does elsewhere, such as an HTTP request, is not compared, and a crash can repeat or lose it.")
	add(true, "Events ran one after another in the file's order, in one process, so races between keys or instances are not tested.")

	unhandled := l.unhandledRoutes(j.first)
	add(len(unhandled) > 0, "The handler took no event of %s.", strings.Join(unhandled, ", "))
	keyless := len(slices.DeleteFunc(slices.Clone(l.Events), func(e hook.Event) bool { return e.Key != nil }))
	add(keyless > 0, "%d of the events had no key: --key-field takes one from each value.", keyless)
	add(keyless == 0 && !l.repeatsAKey(), "No two events have the same key, so nothing that the handler remembers of a key was put to use.")
	add(!slices.ContainsFunc(faulty, func(r *run) bool { return r.name == resends }), "No event was resent, as none that the handler took has an id of its own.")
	add(l.spec.Semantics == specs.AtMostOnce, "No attempt was failed or timed out, as at-most-once retries none.")
	add(l.spec.Semantics != specs.AtMostOnce, "A timeout fails the first call that the handler makes with its context, so an error that it drops from a later call is not found.")
	for _, p := range j.late {
		add(true, "Something writes %s after the commit, so it was compared only at the end of each run.", p)
	}

	var outlived []string
	for _, r := range append(faulty[:len(faulty):len(faulty)], j.first) {
		for _, c := range slices.Concat(r.calls...) {
			outlived = append(outlived, c.Outlived...)
		}
	}
	slices.Sort(outlived)
	add(len(outlived) > 0, "A goroutine outlives the handler (%s), and a crash loses whatever it has not yet done.", strings.Join(slices.Compact(outlived), ", "))
	add(!l.program.HoldsGoroutines, "The handler's goroutines were not held back, as a go statement calls a generic function: give that its type arguments.")
	add(true, "The engine and its settings are not under test: run kgen verify without --events for those.")
	return limits
}

// unhandledRoutes names the inputs and the types for which the handler never succeeded.
func (l *lab) unhandledRoutes(first *run) (names []string) {
	handled := l.successes(first)
	for _, in := range l.spec.Inputs {
		types := in.Events
		if len(types) == 0 {
			types = []string{""}
		}
		for _, eventType := range types {
			if route := in.Topic + " " + eventType; !slices.ContainsFunc(handled, func(s success) bool { return s.route == route }) {
				names = append(names, strings.TrimSpace(route))
			}
		}
	}
	return names
}

func (l *lab) repeatsAKey() bool {
	keys := make(map[string]bool)
	for _, e := range l.Events {
		keys[string(e.Key)] = true
	}
	return len(keys) < len(l.Events)
}
