package specs

import "github.com/kgen/kgen/questions"

// IDScope says under which name a store keeps an input's ids and versions.
type IDScope string

// The values of an input's id-scope.
const (
	ScopeGroup IDScope = "group" // under the group alone, as in a service with one topic
	ScopeTopic IDScope = "topic" // under the group and the input's topic
)

// KeyIDScope is the key of an input's id-scope.
const KeyIDScope = "id-scope"

var idScopeQuestion = questions.Question{
	Key:   KeyIDScope,
	Usage: "under which name the input's ids are stored (default: group with one input, topic with several)",
	Help:  "kgen regen records it when an input is added or removed, so that the stored ids are still found.",
	Choices: []questions.Choice{
		{Value: string(ScopeGroup), Summary: "under the group alone; at most one input has this"},
		{Value: string(ScopeTopic), Summary: "under the group and the topic"},
	},
	Needs: Condition{KeyRole: consumingRoles},
	Implied: func(earlier questions.Answers) string {
		return string(DefaultScope(len(questions.Items(earlier[KeyTopic]))))
	},
}

// DefaultScope returns the scope of each input in a service that has so many.
func DefaultScope(inputs int) IDScope {
	if inputs > 1 {
		return ScopeTopic
	}
	return ScopeGroup
}

func checkIDScopes(s *Spec) *Refusal {
	first := ""
	for i := range s.Inputs {
		in := &s.Inputs[i]
		if in.IDScope != ScopeGroup || !s.Consumes() {
			continue
		}
		if first != "" {
			return Refuse(questions.Answers{questions.InputKey(in.Topic, KeyIDScope): string(ScopeTopic)},
				"%s and %s both have id-scope group, so an id in one would be taken for a repeat of the same id in the other", first, in.Topic)
		}
		first = in.Topic
	}
	return nil
}
