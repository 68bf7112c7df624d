package verify

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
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
	// Topics are those that had a workload, and Outputs those that a processor wrote.
	Topics  []TopicResult `json:"topics"`
	Outputs []string      `json:"output_topics"`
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
	// Topics are those that the promise is made for, if some inputs or outputs lack it.
	Topics []string `json:"topics,omitempty"`
}

// Title is the promise, with its topics if it is not made for all.
func (p PromiseResult) Title() string {
	if len(p.Topics) == 0 {
		return p.Promise
	}
	return p.Promise + " (" + strings.Join(p.Topics, ", ") + ")"
}

// TopicResult says what one topic's workload was.
type TopicResult struct {
	Topic string `json:"topic"`
	// Types counts the handler's calls for each type of event, if the topic has types.
	Types  map[string]int `json:"types,omitempty"`
	Totals history.Totals `json:"totals"`
}

// FaultResult says how often a fault fired or, if never, why.
type FaultResult struct {
	Name   string `json:"name"`
	Fired  int    `json:"fired"`
	Missed string `json:"missed,omitempty"`
}

// Finding is the violations of one kind under one promise in one topic, and the first of them.
type Finding struct {
	Kind    history.Kind `json:"kind"`
	Promise string       `json:"promise"`
	Topic   string       `json:"topic,omitempty"` // in a run of several, if it is about an event
	Count   int          `json:"count"`
	Detail  string       `json:"detail"`
	Story   []Moment     `json:"story"`
}

// Moment is a line of a story. Without a time, it is how things ended.
type Moment struct {
	Seconds *float64 `json:"seconds,omitempty"` // into the run
	Text    string   `json:"text"`
}

// Workload has a line for each topic, unless the service has one input, no types
// and at most one output.
func (r *Result) Workload() (lines []string) {
	if len(r.Topics) <= 1 && len(r.Outputs) <= 1 && !slices.ContainsFunc(r.Topics, func(t TopicResult) bool { return t.Types != nil }) {
		return nil
	}
	for _, t := range r.Topics {
		line := fmt.Sprintf("%s: %d records", t.Topic, t.Totals.Records)
		if t.Types != nil {
			line += " of " + strings.Join(slices.Sorted(maps.Keys(t.Types)), ", ")
		}
		lines = append(lines, line)
	}
	for _, output := range r.Outputs {
		lines = append(lines, output+": an output of every handled record")
	}
	return lines
}

// Found reports whether the run has a violation of a kind.
func (r *Result) Found(kind history.Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == kind })
}
