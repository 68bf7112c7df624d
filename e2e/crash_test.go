package e2e

import (
	"testing"
)

// The other tests wrap the handler and shorten the timeouts. This one runs what a team gets.
func TestUntouchedServiceSurvivesAKill(t *testing.T) {
	t.Parallel()
	r := lab.New(t, untouched)
	load := r.StartLoad()
	a := r.Start("a")
	r.Start("b")
	r.AwaitSharedWork()
	a.Kill()
	r.AwaitSharedWork()
	load.Stop()
	r.Verify(atLeastOncePromises...)
}
