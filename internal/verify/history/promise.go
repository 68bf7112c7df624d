package history

import "fmt"

// Kind is a way of breaking a promise.
type Kind string

// The kinds of violation.
const (
	Lost            Kind = "lost"
	Dropped         Kind = "dropped in silence"
	Stuck           Kind = "stuck"
	Repeated        Kind = "duplicate effect"
	RepeatedOutput  Kind = "duplicate output"
	AbortedRead     Kind = "aborted record read"
	Invented        Kind = "never sent"
	OutOfOrder      Kind = "out of order"
	Overlap         Kind = "running twice at once"
	CommitAhead     Kind = "commit ahead of the work"
	CommitRewind    Kind = "commit moved back"
	Misrouted       Kind = "wrong handler"
	Early           Kind = "early delivery"
	LostAttempts    Kind = "attempts forgotten"
	AlteredLetter   Kind = "altered dead letter"
	FalseLetter     Kind = "healthy record dead-lettered"
	UnstableID      Kind = "output id changed"
	Misreported     Kind = "misreported send"
	PartialBatch    Kind = "partial batch"
	LateShutdown    Kind = "late shutdown"
	UnexpectedDeath Kind = "exited by itself"
)

// Violation is one broken promise.
type Violation struct {
	Kind    Kind
	Detail  string
	ID      string // of the event that it is about, if any
	Process string // or of the process
}

// Promise finds the violations of one rule.
type Promise func(History) []Violation

// Check returns the violations of all the promises.
func (h History) Check(promises ...Promise) []Violation {
	var all []Violation
	for _, promise := range promises {
		all = append(all, promise(h)...)
	}
	return all
}

type violations []Violation

func (v *violations) add(kind Kind, id, format string, args ...any) {
	*v = append(*v, Violation{Kind: kind, ID: id, Detail: fmt.Sprintf(format, args...)})
}

func (v *violations) blame(kind Kind, process, format string, args ...any) {
	*v = append(*v, Violation{Kind: kind, Process: process, Detail: fmt.Sprintf(format, args...)})
}
