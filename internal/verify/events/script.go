package events

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/specs"
)

// The names of the runs. Each but the first is named after its fault.
const (
	noFault   = "no fault"
	restarts  = "kill -9 after the commit"
	rollbacks = "rollback after the handler"
	kills     = "kill -9 before the commit"
	timeouts  = "timeout in the handler"
	resends   = "resent event"
	batches   = "several events in a batch"
)

// A new process costs more than any other fault, so in each round only this many events get a
// kill. One of each topic and type gets it even so.
const (
	maxRestarts = 10
	maxKills    = 3
	maxBatch    = 5
)

// A script says what one run does.
type script struct {
	name         string
	steps        []step
	cues         []hook.Cue
	skewsSerials bool
}

// A step sends events together, and lasts until the service has finished them. The last
// step of a script has none, and stops the service.
type step struct {
	events []int // their indexes, which follow each other
	// resend is set if they have been sent before.
	resend bool
	// restart has the process killed and replaced, once they are committed.
	restart bool
}

func undisturbed(events int) script {
	s := script{name: noFault, steps: make([]step, events+1)}
	for i := range events {
		s.steps[i].events = []int{i}
	}
	return s
}

// A success is an event that the handler took without an error in the first run.
type success struct {
	event int
	step  int // a later one than the event's own, for a version that came early
	route string
	hasID bool
}

func (l *lab) successes(first *run) (all []success) {
	for step, calls := range first.calls {
		for _, c := range calls {
			for i, place := range c.Places {
				event := slices.Index(l.places, place)
				if c.Error == "" && event >= 0 && !slices.ContainsFunc(all, func(s success) bool { return s.event == event }) {
					fromOffset := strings.HasSuffix(c.IDs[i], "/0/"+strconv.FormatInt(place.Offset, 10))
					all = append(all, success{event, step, place.Topic + " " + c.Type, !fromOffset || l.spec.Versioned()})
				}
			}
		}
	}
	return all
}

// scripts returns a script for each fault that applies to the service.
func (l *lab) scripts(first *run) []script {
	random, handled := rand.New(rand.NewPCG(l.Seed, 0)), l.successes(first)
	cued := func(name string, fault hook.Fault, at []success) script {
		s := undisturbed(len(l.Events))
		s.name = name
		for _, h := range at {
			s.cues = append(s.cues, hook.Cue{Place: l.places[h.event], Fault: fault})
		}
		return s
	}
	retries := l.spec.Semantics != specs.AtMostOnce

	restarted := choose(random, handled, maxRestarts*l.Rounds)
	all := []script{cued(restarts, hook.Hold, restarted)}
	for _, h := range restarted {
		all[0].steps[h.step].restart = true
	}
	if retries {
		all = append(all, cued(rollbacks, hook.Rollback, handled))
	} else {
		all[0].cues = nil // a crash may lose what a goroutine was to do
	}
	all = append(all, cued(kills, hook.Kill, choose(random, handled, maxKills*l.Rounds)))
	if retries {
		all = append(all, cued(timeouts, hook.Timeout, handled))
	}
	if s, applies := l.resending(random, handled); applies {
		all = append(all, s)
	}
	if l.spec.HandlesBatches() {
		all = append(all, l.batching(random, first, handled, retries))
	}
	return all
}

// choose returns n at random, or more so that each route has one.
func choose(random *rand.Rand, from []success, n int) (chosen []success) {
	var rest []success
	for _, i := range random.Perm(len(from)) {
		if slices.ContainsFunc(chosen, func(s success) bool { return s.route == from[i].route }) {
			rest = append(rest, from[i])
		} else {
			chosen = append(chosen, from[i])
		}
	}
	return append(chosen, rest[:min(len(rest), max(0, n-len(chosen)))]...)
}

// resending sends the copies last, so that the originals keep their offsets. A copy of an event
// without an id would be a new event.
func (l *lab) resending(random *rand.Rand, handled []success) (_ script, applies bool) {
	s := undisturbed(len(l.Events))
	s.name = resends
	for _, i := range random.Perm(len(handled)) {
		if handled[i].hasID {
			s.steps = slices.Insert(s.steps, len(l.Events), step{events: []int{handled[i].event}, resend: true})
			applies = true
		}
	}
	return s, applies
}

// batching sends neighbours of one topic together, and rolls half of those batches back. An
// event that fails or waits goes alone, as others could overtake it.
func (l *lab) batching(random *rand.Rand, first *run, handled []success, rollsBack bool) script {
	joins := func(event int) bool {
		return len(first.calls[event]) == 1 && slices.ContainsFunc(handled, func(s success) bool { return s.event == event && s.step == event })
	}
	s := script{name: batches}
	for next := 0; next < len(l.Events); {
		events, size := []int{next}, 2+random.IntN(maxBatch-1)
		for next++; joins(events[0]) && len(events) < size && next < len(l.Events) && joins(next) && l.places[next].Topic == l.places[events[0]].Topic; next++ {
			events = append(events, next)
		}
		if len(events) > 1 && rollsBack && random.IntN(2) == 0 {
			s.cues = append(s.cues, hook.Cue{Place: l.places[events[0]], Fault: hook.Rollback})
		}
		s.steps = append(s.steps, step{events: events})
	}
	s.steps = append(s.steps, step{})
	return s
}
