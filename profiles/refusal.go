package profiles

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// Refusal is the error for answers that are each well formed, but together
// are incomplete or cannot keep their guarantee.
type Refusal struct {
	Reason string
	// Missing lists the answers that must be given, if that is the reason.
	Missing []string
	// Instead is the nearest choice that works, as changes for Answers.With.
	// It is empty where only the team can choose: the module and semantics.
	Instead Answers
}

func refuse(instead Answers, format string, args ...any) *Refusal {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Instead: instead}
}

func (r *Refusal) Error() string {
	if len(r.Instead) == 0 {
		return r.Reason
	}
	var steps, dropped []string
	if flags := r.Instead.Flags(); len(flags) > 0 {
		steps = append(steps, "use "+strings.Join(flags, " "))
	}
	for _, key := range allKeys() {
		if value, ok := r.Instead[key]; ok && value == "" {
			dropped = append(dropped, flagFor(key))
		}
	}
	if len(dropped) > 0 {
		steps = append(steps, "leave out "+spelling.List(dropped, "and"))
	}
	return r.Reason + "\nNearest choice that works: " + strings.Join(steps, ", and ")
}

// Missing returns the answers for want of which err was returned, if any.
func Missing(err error) []string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Missing
	}
	return nil
}

// refuseMissing names the answers that must be given, each with its values.
func refuseMissing(keys []string, values func(Question) []string) *Refusal {
	flags := make([]string, len(keys))
	for i, key := range keys {
		flags[i] = flagFor(key)
		if q, _ := QuestionFor(key); len(q.Choices) > 0 {
			flags[i] += " (" + spelling.List(values(q), "or") + ")"
		}
	}
	return &Refusal{Reason: "missing " + spelling.List(flags, "and"), Missing: keys}
}
