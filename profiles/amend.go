package profiles

import (
	"slices"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Amend returns a project's answers with changes made, for Resolve. Recorded
// answers that the changes make meaningless are dropped: those which a newly
// named profile replaces, those of a topic that is no longer listed, vars that are no
// longer asked, and names that kgen pinned for a role or partitioner that the service
// no longer has. Before holds the answers as last resolved.
func (c *Catalog) Amend(recorded, changes, before questions.Answers) questions.Answers {
	answers := recorded.With(changes)
	named, _ := c.Profile(answers[specs.KeyProfile]) // Resolve reports an unknown one
	for key, allowed := range named.Answers {
		if changes[specs.KeyProfile] != "" && changes[key] == "" && !slices.Contains(allowed, answers[key]) {
			delete(answers, key)
		}
	}
	asBefore := func(key string) bool { return changes[key] == "" && before[key] == answers[key] }
	// A consumer may have outputs, but does not inherit those of the processor that it was.
	role := c.complete(answers, named)[specs.KeyRole]
	if specs.Role(before[specs.KeyRole]) == specs.RoleProcessor && role != before[specs.KeyRole] && asBefore(specs.KeyOutputTopic) {
		delete(answers, specs.KeyOutputTopic)
	}
	all := c.complete(answers, named)
	for _, q := range specs.Form().Questions() {
		if q.Pinned && !q.Applies(all) && asBefore(q.Key) {
			delete(answers, q.Key)
		}
	}
	now := specs.New(nil, all)
	for key := range answers {
		topic, own, ok := questions.SplitKey(key)
		if listed := slices.Contains(now.Topics(), topic); ok && changes[key] == "" && (!listed || own == specs.KeyIDScope && !now.Consumes()) {
			delete(answers, key)
		}
	}
	pinScopes(answers, changes, specs.Restore(before), now)
	followEnvelopes(answers, changes, now)
	c.amendVars(answers, recorded, changes, before, named)
	return answers
}

// pinScopes records the id-scope of each input whose default would now be another
// scope than it had, so that its stored ids are still found.
func pinScopes(answers, changes questions.Answers, was, now specs.Spec) {
	if !was.Consumes() || !now.Consumes() {
		return
	}
	usual := specs.DefaultScope(len(now.Inputs))
	for _, in := range was.Inputs {
		key := questions.InputKey(in.Topic, specs.KeyIDScope)
		_, changed := changes[key]
		switch _, stays := now.Input(in.Topic); {
		case changed || !stays:
		case answers[key] == "" && in.IDScope != usual:
			answers[key] = string(in.IDScope)
		case answers[key] == string(usual) && in.IDScope == usual && usual != specs.DefaultScope(len(was.Inputs)):
			delete(answers, key) // the pin has done its work
		}
	}
}

// followEnvelopes moves the recorded source of ids to where an envelope has them, for
// each input that gains one and had the usual source.
func followEnvelopes(answers, changes questions.Answers, now specs.Spec) {
	follow := func(key string, in specs.Input) {
		if in.HasEnvelope() && in.IDFrom == specs.DefaultIDFrom && changes[key] == "" && changes[specs.KeyIDFrom] == "" {
			answers[key] = specs.EnvelopeIDFrom
		}
	}
	if now.Resolved[specs.KeyEnvelope] != "" {
		follow(specs.KeyIDFrom, now.Common)
	}
	for _, in := range now.Inputs {
		if key := questions.InputKey(in.Topic, specs.KeyIDFrom); answers[key] != "" || answers[specs.KeyIDFrom] != specs.EnvelopeIDFrom {
			follow(key, in)
		}
	}
}
