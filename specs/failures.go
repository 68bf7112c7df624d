package specs

import "github.com/kgen/kgen/questions"

// OnFailure is what happens to a record that has failed for good.
type OnFailure string

// The values of --on-failure.
const (
	DeadLetter OnFailure = "dead-letter"
	Block      OnFailure = "block"
	Skip       OnFailure = "skip"
)

// KeyOnFailure is the key of --on-failure.
const KeyOnFailure = "on-failure"

var onFailureQuestion = question{
	Question: questions.Question{
		Key:     KeyOnFailure,
		Usage:   "what happens to an event that fails for good",
		Prompt:  "What happens to an event that can never succeed?",
		Help:    "This is for an event that cannot be decoded, makes the handler panic, or gets an error marked permanent. Other errors are retried.",
		Default: string(DeadLetter),
		Choices: []questions.Choice{
			{Value: string(DeadLetter), Summary: "move it to a dead-letter topic, and go on"},
			{Value: string(Block), Summary: "keep trying it, and hold back what must follow it"},
			{Value: string(Skip), Summary: "log it and go on (at-most-once only)"},
		},
		Needs: Condition{KeyRole: consumingRoles},
		Implied: func(earlier questions.Answers) string {
			if Semantics(earlier[KeySemantics]) == AtMostOnce {
				return string(Skip)
			}
			if Ordering(earlier[KeyOrdering]) == OrderTotal {
				return string(Block)
			}
			return ""
		},
	},
	store: func(s *Spec, value string) { s.OnFailure = OnFailure(value) },
}

// DeadLetters reports whether the service has a dead-letter topic. One that
// blocks on failure has it too, as the place where a skipped record goes.
func (s Spec) DeadLetters() bool { return s.Consumes() && s.Semantics != AtMostOnce }

func checkOnFailure(s *Spec) *Refusal {
	switch {
	case s.Semantics == AtMostOnce && s.OnFailure != Skip:
		return Refuse(questions.Answers{KeyOnFailure: string(Skip)},
			"at-most-once commits a record before its only attempt, so one that fails can only be skipped")
	case s.Semantics != AtMostOnce && s.OnFailure == Skip:
		return Refuse(questions.Answers{KeyOnFailure: string(DeadLetter)},
			"skipping a failed record loses it, and %s promises no loss", s.Semantics)
	}
	return nil
}
