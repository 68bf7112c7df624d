package profiles

import (
	"slices"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Amend returns a project's answers with changes made, for Resolve. Recorded
// answers that the changes make meaningless are dropped: those which a newly
// named profile replaces, and names that kgen pinned for a role or partitioner
// that the service no longer has. Before holds the answers as last resolved.
func (c *Catalog) Amend(recorded, changes, before questions.Answers) questions.Answers {
	answers := recorded.With(changes)
	named, _ := c.Profile(answers[specs.KeyProfile]) // Resolve reports an unknown one
	for key, allowed := range named.Answers {
		if changes[specs.KeyProfile] != "" && changes[key] == "" && !slices.Contains(allowed, answers[key]) {
			delete(answers, key)
		}
	}
	all := c.complete(answers, named)
	for _, q := range specs.Form().Questions() {
		if q.Pinned && !q.Applies(all) && changes[q.Key] == "" && before[q.Key] == answers[q.Key] {
			delete(answers, q.Key)
		}
	}
	return answers
}
