package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// Verdict is the outcome of a run, or of one promise in it.
type Verdict string

// The verdicts.
const (
	Held     Verdict = "held"
	Violated Verdict = "violated"
	// Incomplete means that nothing was violated, but that a fault never fired.
	Incomplete Verdict = "incomplete"
)

// Result is the judgement of a run.
type Result struct {
	Verdict  Verdict         `json:"verdict"`
	Service  string          `json:"service"`
	Profile  string          `json:"profile"`
	Seed     uint64          `json:"seed"`
	Rounds   int             `json:"rounds"`
	Brokers  []string        `json:"brokers"` // empty for the embedded broker
	Seconds  float64         `json:"seconds"`
	Promises []PromiseResult `json:"promises"`
	Faults   []FaultResult   `json:"faults"`
	Findings []Finding       `json:"findings"`
	Totals   history.Totals  `json:"totals"`
	// Allowed is what happened that the guarantee permits, and Limits what the run cannot show.
	Allowed []string `json:"allowed"`
	Limits  []string `json:"limits"`

	Began   time.Time       `json:"-"`
	History history.History `json:"-"`
}

// PromiseResult says how a promise fared.
type PromiseResult struct {
	Promise    string  `json:"promise"`
	Faults     string  `json:"faults"` // that tested it
	Verdict    Verdict `json:"verdict"`
	Violations int     `json:"violations"`
}

// FaultResult says how often a fault fired or, if never, why.
type FaultResult struct {
	Name   string `json:"name"`
	Fired  int    `json:"fired"`
	Missed string `json:"missed,omitempty"`
}

// Finding is the violations of one kind under one promise, and the first of them.
type Finding struct {
	Kind    history.Kind `json:"kind"`
	Promise string       `json:"promise"`
	Count   int          `json:"count"`
	Detail  string       `json:"detail"`
	Story   []Moment     `json:"story"`
}

// Moment is a line of a story. Without a time, it is how things ended.
type Moment struct {
	Seconds *float64 `json:"seconds,omitempty"` // into the run
	Text    string   `json:"text"`
}

// Found reports whether the run has a violation of a kind.
func (r *Result) Found(kind history.Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == kind })
}

func (r *run) judge() *Result {
	h := r.history
	result := &Result{
		Verdict: Held, Service: r.spec.Name, Profile: r.spec.Profile, Seed: r.Seed, Rounds: r.Rounds,
		Brokers: append([]string{}, r.Brokers...), Seconds: r.seconds(time.Now()),
		Findings: []Finding{}, Totals: h.Totals(), Limits: r.limits(), Began: r.began, History: h,
	}
	result.Faults = r.faults(result.Totals)
	result.Allowed = allowed(r.spec, result.Totals)
	fired := make(map[string]bool)
	for _, f := range result.Faults {
		if f.Fired > 0 {
			fired[f.Name] = true
		} else {
			result.Verdict = Incomplete
		}
	}

	for _, p := range promisesOf(r.spec) {
		violations := h.Check(p.checks...)
		row := PromiseResult{Promise: p.text, Faults: p.needs, Verdict: Held, Violations: len(violations)}
		if p.needs == "" {
			row.Faults = fmt.Sprintf("%d of %d", len(fired), len(result.Faults))
		} else if !fired[p.needs] {
			row.Verdict = Incomplete
		}
		if len(violations) > 0 {
			row.Verdict, result.Verdict = Violated, Violated
		}
		result.Promises = append(result.Promises, row)
		result.Findings = append(result.Findings, r.findings(p, violations)...)
	}
	return result
}

func (r *run) seconds(at time.Time) float64 { return float64(at.Sub(r.began).Milliseconds()) / 1000 }

func (r *run) findings(p promise, violations []history.Violation) []Finding {
	var findings []Finding
	for _, v := range violations {
		if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Kind == v.Kind }); i >= 0 {
			findings[i].Count++
			continue
		}
		f := Finding{Kind: v.Kind, Promise: p.text, Count: 1, Detail: v.Detail, Story: []Moment{}}
		for _, m := range r.history.Story(v) {
			line := Moment{Text: m.Text}
			if !m.Time.IsZero() {
				line.Seconds = new(r.seconds(m.Time))
			}
			f.Story = append(f.Story, line)
		}
		findings = append(findings, f)
	}
	return findings
}

func (r *run) faults(totals history.Totals) []FaultResult {
	var results []FaultResult
	add := func(name string, fired int, otherwise string) {
		if fired > 0 {
			otherwise = ""
		}
		results = append(results, FaultResult{name, fired, otherwise})
	}
	const tooShort = "the run ended before its turn"
	for _, f := range slices.Concat(r.First, fault.For(r.spec)) {
		fired := 0
		for _, injected := range r.history.Faults {
			if injected.Name == f.Name {
				fired++
			}
		}
		add(f.Name, fired, cmp.Or(r.missed[f.Name], tooShort))
	}
	if !r.spec.Consumes() {
		return results
	}

	if workload.Resends(r.spec) {
		add(resentEvents, totals.Resent, tooShort)
	}
	if workload.Reuses(r.spec) {
		add(reusedIDs, totals.Reused, tooShort)
	}
	if aborted, err := r.load.Aborted(); err != nil {
		add(abortedInput, aborted, "verify could not write a transaction: "+err.Error())
	} else {
		add(abortedInput, aborted, tooShort)
	}
	if workload.Poisons(r.spec) {
		add(poisonRecords, totals.Poison, tooShort)
	} else {
		add(poisonRecords, totals.Cured, tooShort) // or the service would rightly never go on
	}
	return results
}

// allowed counts what went amiss within the guarantee.
func allowed(spec specs.Spec, t history.Totals) []string {
	lines := []string{}
	add := func(when bool, n int, text string) {
		if when && n > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d", text, n))
		}
	}
	atMostOnce := spec.Semantics == specs.AtMostOnce
	add(atMostOnce, t.Unhandled, "records lost")
	add(atMostOnce, t.Poison, "poison records dropped")
	add(!atMostOnce && !spec.Atomic() && !spec.Transactional(), t.Repeats, "effects repeated")
	add(spec.Atomic() || spec.Transactional(), t.Repeats, "handler calls repeated")
	add(!atMostOnce && !spec.Transactional(), t.Surplus, "outputs repeated")
	add(true, t.Erased, "effects erased by a restore")
	add(true, t.Parked, "early versions parked")
	add(true, t.Letters, "dead letters")
	add(true, t.Spooled, "sends spooled")
	add(true, t.Unsafe, "sends failed, unknown or cut short")
	return lines
}
