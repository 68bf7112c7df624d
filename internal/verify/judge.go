package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// A check is a promise with the topics that it is made for.
type check struct {
	promise
	topics []scratch.Topic
}

// checks lists each promise once. Its text says all that a promise checks.
func (r *run) checks() (all []check) {
	for _, t := range r.topics.Loaded {
		for _, p := range promisesOf(t) {
			if i := slices.IndexFunc(all, func(c check) bool { return c.text == p.text }); i >= 0 {
				all[i].topics = append(all[i].topics, t)
			} else {
				all = append(all, check{p, []scratch.Topic{t}})
			}
		}
	}
	for _, p := range promisesOfLife() {
		all = append(all, check{p, r.topics.Loaded})
	}
	return all
}

func (r *run) judge() *Result {
	result := &Result{
		Verdict: Held, Service: r.spec.Name, Profile: r.spec.Profile, Seed: r.Seed, Rounds: r.Rounds,
		Brokers: append([]string{}, r.Brokers...), Seconds: r.seconds(time.Now()), Outputs: []string{},
		Findings: []Finding{}, Limits: r.limits(), Began: r.began, History: r.history,
	}
	var parts []history.History
	for _, t := range r.topics.Loaded {
		h := r.part(t)
		topic := TopicResult{Topic: t.Declared, Types: calls(t, h), Totals: h.Totals()}
		parts, result.Topics, result.Totals = append(parts, h), append(result.Topics, topic), result.Totals.Add(topic.Totals)
	}
	for _, t := range r.topics.Results {
		result.Outputs = append(result.Outputs, t.Declared)
	}
	result.Faults = r.faults(result.Topics)
	result.Allowed = allowed(r.spec, result.Totals)
	fired := make(map[string]bool)
	for _, f := range result.Faults {
		if f.Fired > 0 {
			fired[f.Name] = true
		} else {
			result.Verdict = Incomplete
		}
	}

	for _, c := range r.checks() {
		findings := r.findings(c, parts)
		row := PromiseResult{Promise: c.text, Faults: c.needs, Verdict: Held}
		if c.needs == "" {
			row.Faults = fmt.Sprintf("%d of %d", len(fired), len(result.Faults))
		} else if !fired[c.needs] {
			row.Verdict = Incomplete
		}
		for _, f := range findings {
			row.Violations, row.Verdict, result.Verdict = row.Violations+f.Count, Violated, Violated
		}
		if !r.isGeneral(c) {
			for _, t := range c.topics {
				row.Topics = append(row.Topics, t.Declared)
			}
		}
		result.Promises = append(result.Promises, row)
		result.Findings = append(result.Findings, findings...)
	}
	return result
}

// isGeneral reports whether a promise is made for every topic that is read, or for
// every one that is sent to.
func (r *run) isGeneral(c check) bool {
	like := c.topics[0]
	return !slices.ContainsFunc(r.topics.Loaded, func(t scratch.Topic) bool {
		return t.Read == like.Read && !slices.ContainsFunc(c.topics, func(own scratch.Topic) bool { return own.Index == t.Index })
	})
}

// calls counts the handler's calls for each of a topic's types.
func calls(t scratch.Topic, h history.History) map[string]int {
	if !t.Read || len(t.Input.Events) == 0 {
		return nil
	}
	counts := make(map[string]int)
	for _, name := range t.Input.Events {
		counts[name] = 0
	}
	for _, run := range h.Runs {
		counts[run.Route]++
	}
	return counts
}

func (r *run) seconds(at time.Time) float64 { return float64(at.Sub(r.began).Milliseconds()) / 1000 }

// findings checks a promise against the history of each of its topics.
func (r *run) findings(c check, parts []history.History) (findings []Finding) {
	add := func(t scratch.Topic, v history.Violation) {
		f := Finding{Kind: v.Kind, Promise: c.text, Count: 1, Detail: v.Detail}
		if len(parts) > 1 && v.ID != "" {
			f.Topic = t.Declared
		}
		if i := slices.IndexFunc(findings, func(g Finding) bool { return g.Kind == f.Kind && g.Topic == f.Topic }); i >= 0 {
			findings[i].Count++
			return
		}
		f.Story = r.story(parts[t.Index], v)
		findings = append(findings, f)
	}
	if c.spansTopics {
		for _, v := range r.history.Check(c.checks...) {
			_, topic := probe.SplitID(v.ID)
			add(r.topics.Loaded[topic], v)
		}
		return findings
	}
	// What a process did wrong shows in the history of every topic.
	seenIn := make(map[history.Violation]int)
	for _, t := range c.topics {
		for _, v := range parts[t.Index].Check(c.checks...) {
			if first, seen := seenIn[v]; !seen || first == t.Index {
				seenIn[v] = t.Index
				add(t, v)
			}
		}
	}
	return findings
}

func (r *run) story(h history.History, v history.Violation) []Moment {
	story := []Moment{}
	for _, m := range h.Story(v) {
		line := Moment{Text: m.Text}
		if !m.Time.IsZero() {
			line.Seconds = new(r.seconds(m.Time))
		}
		story = append(story, line)
	}
	return story
}

const tooShort = "the run ended before its turn"

func faultResult(name string, fired int, otherwise string) FaultResult {
	if fired > 0 {
		otherwise = ""
	}
	return FaultResult{name, fired, otherwise}
}

func (r *run) faults(topics []TopicResult) []FaultResult {
	var results []FaultResult
	for _, f := range slices.Concat(r.First, fault.For(r.spec)) {
		fired := 0
		for _, injected := range r.history.Faults {
			if injected.Name == f.Name {
				fired++
			}
		}
		results = append(results, faultResult(f.Name, fired, cmp.Or(r.missed[f.Name], tooShort)))
	}
	if r.spec.Consumes() {
		results = append(results, r.faultsOfWorkload(topics)...)
	}
	return results
}

// faultsOfWorkload counts a fault as fired only if it did in every input that it applies to.
func (r *run) faultsOfWorkload(topics []TopicResult) (results []FaultResult) {
	add := func(name string, count func(scratch.Topic, history.Totals) (n int, applies bool)) {
		var counts []int
		sum := 0
		for _, t := range r.topics.Inputs() {
			if n, applies := count(t, topics[t.Index].Totals); applies {
				counts, sum = append(counts, n), sum+n
			}
		}
		if slices.Contains(counts, 0) {
			sum = 0
		}
		if len(counts) > 0 {
			results = append(results, faultResult(name, sum, tooShort))
		}
	}
	add(resentEvents, func(t scratch.Topic, n history.Totals) (int, bool) { return n.Resent, workload.Resends(t.Spec) })
	add(reusedIDs, func(t scratch.Topic, n history.Totals) (int, bool) { return n.Reused, workload.Reuses(t.Spec) })
	if aborted, err := r.load.Aborted(); err != nil {
		results = append(results, faultResult(abortedInput, aborted, "verify could not write a transaction: "+err.Error()))
	} else {
		results = append(results, faultResult(abortedInput, aborted, tooShort))
	}
	add(poisonRecords, func(t scratch.Topic, n history.Totals) (int, bool) {
		if workload.Poisons(t.Spec) {
			return n.Poison, true
		}
		return n.Cured, true // or the service would rightly never go on
	})
	add(failingKeys, func(t scratch.Topic, n history.Totals) (int, bool) { return n.SetAside, workload.Defers(t.Spec) })
	add(ignoredTypes, func(t scratch.Topic, n history.Totals) (int, bool) { return n.Ignored, workload.Ignores(t) })
	add(unknownTypes, func(t scratch.Topic, n history.Totals) (int, bool) { return n.Unknown, workload.HasUnknownTypes(t) })
	add(otherFormats, func(t scratch.Topic, n history.Totals) (int, bool) { return n.Foreign, workload.HasForeignRecords(t) })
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
	add(true, t.SetAside, "records set aside")
	add(true, t.Letters, "dead letters")
	add(true, t.Spooled, "sends spooled")
	add(true, t.Unsafe, "sends failed, unknown or cut short")
	return lines
}
