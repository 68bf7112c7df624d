package events

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// The kinds of violation that only a comparison finds.
const (
	DifferentEffect history.Kind = "different effect"
	DifferentOutput history.Kind = "different output"
	KeyChanged      history.Kind = "output key changed"
	MissingLetter   history.Kind = "dead letter missing"
)

// A judge compares runs with the first. It does no I/O.
type judge struct {
	spec  specs.Spec
	mask  *state.Mask
	first *run
	// late are the parts on which the undisturbed runs agree only at their end, as something
	// other than a handler writes them.
	late []state.Part
}

// A difference is between one part of a run and of the first, at the end of a step.
type difference struct {
	state.Part
	step           int
	missing, extra []state.Item
	kind           history.Kind
}

// A ruling is the judgement of one run.
type ruling struct {
	violation *difference
	// diverged is where a repeat that the guarantee allows changed the state, so that the rest of
	// the run cannot be compared.
	diverged      *difference
	repeats, lost int // of outputs
}

// leave says what the guarantee allows in a step.
type leave struct{ repeats, losses bool }

// calibrate compares the last undisturbed run with the first, and finds the parts that are late.
func (j *judge) calibrate(last *run) ruling {
	for _, p := range state.Parts(j.first.states, last.states) {
		differs := func(a, b []state.Item) bool {
			missing, extra := j.mask.Diff(p, a, b)
			return len(missing)+len(extra) > 0
		}
		for i := range last.states {
			if last.halt == nil && differs(j.first.states[i][p], last.states[i][p]) {
				if !differs(j.first.states.Final(p), last.states.Final(p)) {
					j.late = append(j.late, p)
				}
				break
			}
		}
	}
	return j.rule(last)
}

// rule compares a run with the first, up to the first step that differs.
func (j *judge) rule(r *run) (ruled ruling) {
	events, parts := len(j.first.steps)-1, state.Parts(j.first.states, r.states)
	var ever leave
	for i := range r.states {
		st, may := r.steps[i], j.leave(r, i)
		ever = leave{ever.repeats || may.repeats, ever.losses || may.losses}
		may.repeats = ever.repeats // what a repeat did may show only in a later step
		from, to := events, events // the steps of the first run that this one stands for
		switch {
		case st.resend:
			to = events - 1
		case len(st.events) > 0:
			from, to = st.events[0], st.events[len(st.events)-1]
		}
		for _, p := range parts {
			want, got, may := j.first.states.Span(p, from, to), r.states[i][p], may
			if slices.Contains(j.late, p) {
				if len(st.events) > 0 {
					continue
				}
				want, got, may = j.first.states.Final(p), r.states.Final(p), ever
			}
			d := &difference{Part: p, step: i}
			d.missing, d.extra = j.mask.Diff(p, want, got)
			switch {
			case len(d.missing)+len(d.extra) == 0:
			case p.Kind == state.Letters:
				ruled.ruleOnLetters(d)
			case p.Kind == state.Output:
				j.ruleOnOutputs(&ruled, d, may)
			default:
				j.ruleOnStore(&ruled, d, may, r, len(got)-len(want))
			}
			if ruled.violation != nil {
				return ruled
			}
		}
		if ruled.diverged != nil {
			break
		}
	}
	return ruled
}

func (j *judge) leave(r *run, step int) (may leave) {
	if r.steps[step].resend { // only a store recognises one
		return leave{repeats: !j.spec.HasStore()}
	}
	for _, c := range r.calls[step] {
		if c.Fault == hook.Rollback || c.Fault == hook.Kill || c.Fault == hook.Timeout && c.Error != "" {
			return leave{repeats: j.spec.Semantics == specs.AtLeastOnce, losses: j.spec.Semantics == specs.AtMostOnce}
		}
	}
	return leave{}
}

func (ruled *ruling) violate(d *difference, kind history.Kind) { d.kind, ruled.violation = kind, d }

func (ruled *ruling) ruleOnLetters(d *difference) {
	if len(d.extra) > 0 {
		ruled.violate(d, history.FalseLetter)
	} else {
		ruled.violate(d, MissingLetter)
	}
}

// ruleOnStore takes how many more items the run has than the first.
func (j *judge) ruleOnStore(ruled *ruling, d *difference, may leave, r *run, surplus int) {
	var before []state.Item
	if d.step > 0 {
		before = r.states[d.step-1][d.Part]
	}
	gone, added := j.mask.Diff(d.Part, before, r.states[d.step][d.Part])
	untouched := len(gone)+len(added) == 0 && !slices.Contains(j.late, d.Part)
	succeeded := len(slices.DeleteFunc(slices.Clone(r.calls[d.step]), func(c hook.Call) bool { return c.Error != "" }))
	switch {
	case untouched && succeeded < 2 && len(d.missing) > 0: // a second success could have undone the first
		ruled.violate(d, history.Lost)
	case surplus < 0 && !may.repeats && len(d.extra) == 0,
		surplus < 0 && may.repeats && len(gone) <= len(added): // or else a repeat may have deleted more
		ruled.violate(d, history.Lost)
	case may.repeats:
		ruled.diverged = d
	case len(d.missing) == 0 && r.name != noFault:
		ruled.violate(d, history.Repeated)
	default:
		ruled.violate(d, DifferentEffect)
	}
}

func (j *judge) ruleOnOutputs(ruled *ruling, d *difference, may leave) {
	all := j.first.states.Final(d.Part)
	has := func(items []state.Item, like state.Item, fields ...string) bool {
		return slices.ContainsFunc(items, func(item state.Item) bool {
			return !slices.ContainsFunc(fields, func(field string) bool { return item.Get(field) != like.Get(field) })
		})
	}
	isCopy := func(item state.Item) bool {
		_, unknown := j.mask.Diff(d.Part, all, []state.Item{item})
		return len(unknown) == 0
	}
	// These are the outputs that have no counterpart even by their ids.
	absent := slices.DeleteFunc(slices.Clone(d.missing), func(item state.Item) bool { return has(d.extra, item, state.ID) })
	unknown := slices.DeleteFunc(slices.Clone(d.extra), func(item state.Item) bool { return has(all, item, state.ID) })
	altered := slices.DeleteFunc(slices.Clone(d.extra), isCopy)
	switch {
	case len(unknown) > 0 && (len(absent) > 0 || len(d.missing) == 0 && may.repeats && j.differOnlyInID(d.Part, all, unknown[0])):
		ruled.violate(d, history.UnstableID)
	case slices.ContainsFunc(altered, func(item state.Item) bool { return has(all, item, state.ID) && !has(all, item, state.ID, state.Key) }):
		ruled.violate(d, KeyChanged)
	case len(absent) > 0 && !may.losses:
		ruled.violate(d, history.Lost)
	case len(altered) > 0 && may.repeats:
		ruled.diverged = d
	case len(altered) > 0:
		ruled.violate(d, DifferentOutput)
	case len(d.extra) > 0 && !may.repeats:
		ruled.violate(d, history.RepeatedOutput)
	default:
		ruled.repeats, ruled.lost = ruled.repeats+len(d.extra), ruled.lost+len(absent)
	}
}

// differOnlyInID reports whether an output repeats one of all, under a new id.
func (j *judge) differOnlyInID(p state.Part, all []state.Item, output state.Item) bool {
	var withoutIDs []state.Item
	for _, item := range all {
		withoutIDs = append(withoutIDs, item[1:])
	}
	_, unknown := j.mask.Diff(p, withoutIDs, []state.Item{output[1:]})
	return len(unknown) == 0
}

// lines shows the items that differ, the first few of each side.
func (d *difference) lines(ours string) (lines []string) {
	const most = 3
	side := func(title string, items, others []state.Item) {
		if len(items) == 0 {
			lines = append(lines, title+": nothing in its place")
		}
		for i, item := range items[:min(len(items), most)] {
			var other state.Item
			if i < len(others) {
				other = others[i]
			}
			lines = append(lines, title+": "+item.Describe(other))
		}
		if len(items) > most {
			lines = append(lines, fmt.Sprintf("%s: and %d more", title, len(items)-most))
		}
	}
	if len(d.missing) > 0 {
		side(d.String()+", with no fault", d.missing, d.extra)
		side(d.String()+", "+ours, d.extra, d.missing)
	} else {
		side(d.String()+", only "+ours, d.extra, nil)
	}
	return lines
}
