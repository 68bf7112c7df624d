package specs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// Refusal is the error for answers that are each well formed, but together
// are incomplete or cannot keep their guarantee.
type Refusal struct {
	Reason string
	// Missing lists the answers that must be given, if that is the reason.
	Missing []string
	// Instead is the nearest choice that works, as changes for Answers.With.
	// It is empty where only the team can choose: such as the module and semantics.
	Instead questions.Answers

	outputs []string // the service's, whose own answers have another flag
}

// Refuse returns a refusal, with the change that would satisfy the rule.
func Refuse(instead questions.Answers, format string, args ...any) *Refusal {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Instead: instead}
}

func (r *Refusal) Error() string {
	if len(r.Instead) == 0 {
		return r.Reason
	}
	var steps, dropped []string
	if flags := form.Flags(r.Instead, r.outputs...); len(flags) > 0 {
		steps = append(steps, "use "+strings.Join(flags, " "))
	}
	for _, key := range form.KeysIn(r.Instead) {
		if r.Instead[key] == "" {
			dropped = append(dropped, questions.Flag(key, r.outputs...))
		}
	}
	if len(dropped) > 0 {
		steps = append(steps, "leave out "+spelling.List(dropped, "and"))
	}
	return r.Reason + "\nNearest choice that works: " + strings.Join(steps, ", and ")
}

// Missing returns the answers whose absence caused err, if any.
func Missing(err error) []string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Missing
	}
	return nil
}

// RefuseMissing names the answers that must be given, each with its values.
func RefuseMissing(keys []string, values func(questions.Question) []string) *Refusal {
	flags := make([]string, len(keys))
	for i, key := range keys {
		flags[i] = questions.Flag(key)
		if q, _ := form.Question(key); len(q.Choices) > 0 {
			flags[i] += " (" + spelling.List(values(q), "or") + ")"
		}
	}
	return &Refusal{Reason: "missing " + spelling.List(flags, "and"), Missing: keys}
}
