package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// kgen verify cuts a service off from its store. This crashes the store itself.
func TestBalancesAreExactThroughKillsOfTheStore(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "mysql", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, exactlyOnceIn(store), rig.OwnServer)
		load := r.StartLoad()

		afterEffect := r.NewCue()
		afterEffect.Off()
		first := r.Start("first", rig.Rules(someWork, probe.Rule{Do: probe.Hold, While: afterEffect.File, After: true}))
		interruptStore(r)
		r.AwaitSharedWork()
		afterEffect.On()
		first.AwaitLog(1, probe.LogHeld)
		outage(r, afterEffect.Off)
		r.AwaitSharedWork()
		load.Stop()
		r.Verify(storePromises...)
		requireDeadLetters(t, r)
	})
}

// interruptStore takes the store away from instances that are busy with a load.
func interruptStore(r *rig.Rig) {
	for _, in := range r.Running() {
		in.AwaitLog(50, rig.LogHandled, rig.Since(time.Now()))
	}
	outage(r, func() {})
}

// outage stops the store, calls meanwhile, and restores the store once every
// running instance has missed it.
func outage(r *rig.Rig, meanwhile func()) {
	since := rig.Since(time.Now())
	restore := r.StopStore()
	meanwhile()
	for _, in := range r.Running() {
		in.AwaitLog(1, rig.LogRetried, since)
	}
	restore()
}
