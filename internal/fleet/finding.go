package fleet

import (
	"cmp"
	"fmt"
	"slices"
)

// A Finding is something that is wrong between projects.
type Finding struct {
	Kind  Kind   `json:"kind"`
	Topic string `json:"topic,omitempty"`
	// Projects has the folders of all that take part. Where writers and readers
	// disagree, Writers and Readers divide them.
	Projects []string `json:"projects"`
	Writers  []string `json:"writers,omitempty"`
	Readers  []string `json:"readers,omitempty"`
	Cause    string   `json:"cause"`
	Cure     string   `json:"cure"`
}

// Kind says what a finding is about.
type Kind string

// The kinds of finding. docs/report.md describes each.
const (
	Partitioning Kind = "partitioning"
	Ordering     Kind = "ordering"
	Partitions   Kind = "partitions"
	Retention    Kind = "retention"
	Loss         Kind = "loss"
	IDs          Kind = "ids"
	Codec        Kind = "codec"
	Envelope     Kind = "envelope"
	Events       Kind = "events"
	Schema       Kind = "schema"
	Group        Kind = "group"
	TopicName    Kind = "topic-name"
	Deployment   Kind = "deployment"
)

// A verdict is a finding without its projects. The zero value finds nothing.
type verdict struct {
	kind        Kind
	warning     bool
	cause, cure string
}

func mismatch(kind Kind, format string, args ...any) verdict {
	return verdict{kind: kind, cause: fmt.Sprintf(format, args...)}
}

func warning(kind Kind, format string, args ...any) verdict {
	return mismatch(kind, format, args...).onlyWarnIf(true)
}

func (v verdict) withCure(format string, args ...any) verdict {
	v.cure = fmt.Sprintf(format, args...)
	return v
}

func (v verdict) onlyWarnIf(unsure bool) verdict {
	v.warning = unsure
	return v
}

type topicVerdict struct {
	topic string
	verdict
}

// findings has one entry for each verdict on a topic, with all the projects that get it.
type findings struct{ all map[topicVerdict]*Finding }

func (f *findings) entry(topic string, v verdict) *Finding {
	key := topicVerdict{topic, v}
	if f.all == nil {
		f.all = map[topicVerdict]*Finding{}
	}
	if f.all[key] == nil {
		f.all[key] = &Finding{Kind: v.kind, Topic: topic, Cause: v.cause, Cure: v.cure}
	}
	return f.all[key]
}

// among records a verdict on projects that are peers.
func (f *findings) among(topic string, v verdict, dirs ...[]string) {
	e := f.entry(topic, v)
	e.Projects = append(e.Projects, slices.Concat(dirs...)...)
}

// between records a verdict, if there is one, on writers and readers.
func (f *findings) between(topic string, v verdict, writers, readers []string) {
	if v.kind != "" {
		e := f.entry(topic, v)
		e.Writers, e.Readers = append(e.Writers, writers...), append(e.Readers, readers...)
	}
}

func (f *findings) sorted() (mismatches, warnings []Finding) {
	mismatches, warnings = []Finding{}, []Finding{}
	for key, e := range f.all {
		e.Writers, e.Readers = distinct(e.Writers), distinct(e.Readers)
		if e.Projects = distinct(slices.Concat(e.Projects, e.Writers, e.Readers)); key.warning {
			warnings = append(warnings, *e)
		} else {
			mismatches = append(mismatches, *e)
		}
	}
	order := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Cure, b.Cure))
	}
	slices.SortFunc(mismatches, order)
	slices.SortFunc(warnings, order)
	return mismatches, warnings
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
