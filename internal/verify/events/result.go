package events

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/events/state"
	"github.com/kgen/kgen/internal/verify/history"
)

// Result is the judgement of all the runs.
type Result struct {
	Verdict verify.Verdict `json:"verdict"`
	Service string         `json:"service"`
	Profile string         `json:"profile"`
	Seed    uint64         `json:"seed"`
	Rounds  int            `json:"rounds"`
	Seconds float64        `json:"seconds"`
	Faults  []FaultResult  `json:"faults"`
	// Findings has the first violation of each run that has one.
	Findings []Finding `json:"findings"`
	Totals   Totals    `json:"totals"`
	// Compared are the tables, Redis keys and topics that were, and Ignored what in them was not.
	Compared []Compared      `json:"compared"`
	Ignored  []state.Ignored `json:"ignored"`
	// Allowed is what happened that the guarantee permits, and Limits what the runs cannot show.
	Allowed []string `json:"allowed"`
	Limits  []string `json:"limits"`
}

// FaultResult says how the run with one fault went.
type FaultResult struct {
	verify.FaultResult
	Verdict verify.Verdict `json:"verdict"`
}

// Finding is the first violation in a run.
type Finding struct {
	verify.Finding
	Fault string `json:"fault"`
	// Line is that of the event after which it showed, or 0 if it did only at the end.
	Line int `json:"line"`
}

// Totals counts the events, what became of them with no fault, and the kills of all runs.
type Totals struct {
	Events  int `json:"events"`
	Handled int `json:"handled"`
	Letters int `json:"dead_letters"`
	Kills   int `json:"kills"`
}

// Compared says how many rows, elements or records something has after an undisturbed run.
type Compared struct {
	Name  string `json:"name"`
	Items int    `json:"items"`
}

func (l *lab) result(j *judge, faulty []*run, last *run) *Result {
	res := &Result{
		Verdict: verify.Held, Service: l.spec.Name, Profile: l.spec.Profile, Seed: l.Seed, Rounds: l.Rounds,
		Totals:   Totals{Events: len(l.Events), Handled: len(l.successes(j.first))},
		Findings: []Finding{}, Compared: []Compared{}, Allowed: []string{}, Ignored: j.mask.List(),
	}
	for _, pattern := range l.fleeting {
		res.Ignored = append(res.Ignored, state.Ignored{Name: pattern, Reason: "Redis keys that expire within two minutes"})
	}
	for _, p := range state.Parts(j.first.states) {
		items := len(j.first.states.Final(p))
		if res.Compared = append(res.Compared, Compared{p.String(), items}); p.Kind == state.Letters {
			res.Totals.Letters += items
		}
	}
	// If undisturbed runs differ, no other difference can be blamed on a fault.
	repeatable := !l.enter(res, last, j.calibrate(last))
	for _, r := range faulty {
		res.Totals.Kills += r.kills
		f := FaultResult{verify.FaultResult{Name: r.name, Fired: r.fired()}, verify.Held}
		spared := l.spared(r, j.first)
		switch {
		case !repeatable:
			f.Verdict = verify.Incomplete
		case l.enter(res, r, j.rule(r)):
			f.Verdict = verify.Violated
		case f.Fired == 0:
			f.Verdict, f.Missed, res.Verdict = verify.Incomplete, l.whyMissed(r, j.first), verify.Incomplete
		case len(spared) > 0:
			f.Verdict, res.Verdict = verify.Incomplete, verify.Incomplete
			f.Missed = "it reached no event of " + strings.Join(spared, ", ") + ", as the handler did not take those that it took with no fault"
		}
		res.Faults = append(res.Faults, f)
	}
	if len(res.Findings) > 0 {
		res.Verdict = verify.Violated
	}
	res.Limits, res.Seconds = l.limits(j, faulty), time.Since(l.began).Seconds()
	return res
}

// fired counts the faults for which there is evidence.
func (r *run) fired() (n int) {
	for i, calls := range r.calls {
		if st := r.steps[i]; i < len(r.states) && (st.restart || st.resend) {
			n++
		}
		for _, c := range calls {
			if r.name == batches && len(c.Places) > 1 || r.name != batches && c.Fault != "" && c.Fault != hook.Hold {
				n++
			}
		}
	}
	return n
}

// spared names the topics and types that a run's fault was to reach, and did not.
func (l *lab) spared(r, first *run) (routes []string) {
	if r.name != rollbacks && r.name != kills && r.name != timeouts {
		return nil
	}
	calls := slices.Concat(r.calls...)
	for _, s := range l.successes(first) {
		if !slices.ContainsFunc(calls, func(c hook.Call) bool { return c.Fault != "" && c.Places[0].Topic+" "+c.Type == s.route }) {
			routes = append(routes, strings.TrimSpace(s.route))
		}
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

func (l *lab) whyMissed(r, first *run) string {
	if len(l.successes(first)) > 0 && r.name == batches {
		return "no two events that the handler takes, of one topic and type, are next to each other in the file"
	}
	if len(l.successes(first)) > 0 {
		return "the handler did not succeed for the events that it took with no fault"
	}
	for _, c := range slices.Concat(first.calls...) {
		return "the handler succeeded for no event, and first failed with: " + firstLine(c.Error)
	}
	if first.letterError != "" {
		return "no event reached the handler, and the first dead letter says: " + first.letterError
	}
	return "no event reached the handler: each was ignored or skipped, or waits for an earlier version"
}

// enter adds a run's ruling to the result, and reports whether it has a violation.
func (l *lab) enter(res *Result, r *run, ruled ruling) (violated bool) {
	if ruled.repeats > 0 {
		res.Allowed = append(res.Allowed, fmt.Sprintf("%s: %d outputs were repeated under the same ids", r.name, ruled.repeats))
	}
	if ruled.lost > 0 {
		res.Allowed = append(res.Allowed, fmt.Sprintf("%s: %d outputs were lost", r.name, ruled.lost))
	}
	if d := ruled.diverged; d != nil && ruled.violation == nil {
		res.Allowed = append(res.Allowed, fmt.Sprintf("%s: after %s, a repeat had changed %s, so the handler is not idempotent, and the rest of that run was not compared",
			r.name, l.lines(r.steps[d.step]), d.Part))
	}
	var f Finding
	switch d := ruled.violation; {
	case d != nil:
		f = l.finding(r, d.step, d.kind, fmt.Sprintf("After %s, this run differs from one with no fault in %s. %s", l.lines(r.steps[d.step]), d.Part, advice(r, d)))
		ours := "in this run"
		if r.name == noFault {
			f.Detail = fmt.Sprintf("After %s, two runs that had no fault differ in %s. %s", l.lines(r.steps[d.step]), d.Part, advice(r, d))
			ours = "in the second such run"
		}
		for _, line := range d.lines(ours) {
			f.Story = append(f.Story, verify.Moment{Text: line})
		}
	case r.halt != nil:
		step := len(r.states)
		f = l.finding(r, step, r.halt.kind, fmt.Sprintf("The service did not get past %s, as it did in the first run: %s", l.lines(r.steps[step]), r.halt.detail))
	default:
		return false
	}
	res.Findings = append(res.Findings, f)
	return true
}

// finding has the story of a step, after the latest fault before it unless the step's own came first.
func (l *lab) finding(r *run, step int, kind history.Kind, detail string) Finding {
	f := Finding{Finding: verify.Finding{Kind: kind, Promise: "same as with no fault", Count: 1, Detail: detail}, Fault: r.name}
	if events := r.steps[step].events; len(events) > 0 {
		f.Line = l.Events[events[0]].Line
	}
	isFault := func(m verify.Moment) bool { return strings.HasPrefix(m.Text, "fault:") }
	if r.steps[step].restart && !r.outlived(step) || !slices.ContainsFunc(r.stories[step], isFault) {
		for _, story := range slices.Backward(r.stories[:step]) {
			if slices.ContainsFunc(story, isFault) {
				f.Story = slices.Clone(story)
				break
			}
		}
	}
	f.Story = append(f.Story, r.stories[step]...)
	return f
}

func (r *run) outlived(step int) bool {
	return slices.ContainsFunc(r.calls[step], func(c hook.Call) bool { return len(c.Outlived) > 0 })
}

// lines names the events of a step.
func (l *lab) lines(st step) string {
	if len(st.events) == 0 {
		return "the last event and a clean stop"
	}
	first := strconv.Itoa(l.Events[st.events[0]].Line)
	if len(st.events) == 1 {
		return "line " + first
	}
	return fmt.Sprintf("lines %s to %d", first, l.Events[st.events[len(st.events)-1]].Line)
}

// advice names the usual cause of a difference.
func advice(r *run, d *difference) string {
	switch {
	case d.kind == history.UnstableID:
		return "Readers cannot tell a repeat of such an output from a new event: leave ID empty in what a handler returns, or derive it from the message's"
	case d.kind == KeyChanged:
		return "A repeat of such an output may go to another partition: take its key from the message, and not from a clock, a random id or a serial number"
	case r.name == noFault:
		return "No time, random id or serial number explains that: look for a race or a random choice. If it is meant, name the field with --ignore"
	case r.outlived(d.step):
		return "The record is committed once the handler returns: wait for its goroutines first"
	case r.name == restarts:
		return "Look for something that the program keeps only in memory, such as a cache or a buffer"
	case r.name == timeouts:
		return "Look for an error that the handler drops or marks permanent, or something that it remembers before its work has succeeded. " +
			"A field that holds msg.Attempt needs --ignore"
	case r.name == resends:
		return "Look for an id that differs between copies of an event, or a handler that cannot take a repeat"
	case r.name == batches:
		return "Look for a result that depends on which messages share a batch"
	}
	return "The handler ran twice: look for a write outside its transaction, or something that it keeps in memory"
}
