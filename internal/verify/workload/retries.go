package workload

import (
	"time"

	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

const (
	// failEvery is how many ticks pass between keys that begin to fail.
	failEvery = 10
	// longestWait is how long a record may have to wait in a run, behind others and through faults.
	longestWait = 5 * time.Minute
)

// Defers reports whether the load has events that ask for a later retry, and then succeed.
func Defers(spec specs.Spec) bool { return outlasts(spec, probe.DeferredAttempts) }

// ails reports whether it has events that return plain errors until they are set aside.
func ails(spec specs.Spec) bool { return outlasts(spec, probe.AilingAttempts) }

// outlasts reports whether a service keeps a record in its retry topic through so many failures.
func outlasts(spec specs.Spec, failures int) bool {
	attempts := spec.Settings.Consumer.MaxAttempts
	return spec.RetriesDurably() && (attempts == 0 || attempts > failures) && spec.Settings.Retry.MaxAge >= longestWait
}

// failing returns the nth of the events that fail for a while, with two of its key to
// queue behind it. The caller waits until the first tick's events are committed, so
// that none of those is ever set aside, and a commit shows that their ids are in use.
func (s *script) failing(n int) []item {
	kind := probe.Deferred
	if n%2 == 0 && ails(s.spec) {
		kind = probe.Ailing
	}
	return s.burst(kind, probe.Healthy, probe.Healthy)
}
