package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
)

// someWork keeps handlers busy for long enough that faults meet them.
var someWork = probe.Rule{Do: probe.Work, Time: 2 * time.Millisecond}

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
