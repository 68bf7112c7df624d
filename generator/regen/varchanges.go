package regen

import (
	"slices"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// varChanges returns the changes to the team's vars. One that the service's own answers did
// not cause comes with its reason.
func varChanges(before questions.Answers, spec specs.Spec) (changes []Change) {
	for _, key := range before.With(spec.Resolved).VarKeys() {
		change := Change{Key: key, From: before[key], To: spec.Resolved[spec.Resolved.Spelling(key)]}
		switch i := slices.IndexFunc(spec.TeamVars, func(v specs.TeamVar) bool { return before.Spelling(v.AnswerKey()) == key }); {
		case change.From == change.To:
			continue
		case i < 0:
			change.Source, change.Reason = "removed", "The policy and the profile no longer ask for it."
		case spec.Given[spec.TeamVars[i].AnswerKey()] == "":
			change.Source, change.Reason = "default", spec.TeamVars[i].Summary
		}
		changes = append(changes, change)
	}
	return changes
}
