package workload

import (
	"strconv"

	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

// reuseEvery is in ticks.
const reuseEvery = 5

// Reuses reports whether the load has events under the id of another: where the
// service has a store that can tell, and goes on past such an event.
func Reuses(spec specs.Spec) bool {
	return spec.HasStore() && Resends(spec) && (Poisons(spec) || SkipsReuses(spec))
}

// SkipsReuses reports whether the service is to skip those events, and not fail them.
func SkipsReuses(spec specs.Spec) bool { return spec.Settings.Dedupe.Mismatch == "skip" }

// reuse returns a new event under the id, or the key and version, of one of the
// first tick's. The caller waits until those are committed, or the two events
// would race for the id.
func (s *script) reuse() item {
	original := s.opening[s.rand.IntN(len(s.opening))]
	it := original
	it.Payload = s.payload(probe.Healthy)
	it.Payload.Reuses, it.Payload.Version, it.Payload.Route = original.Payload.ID, original.Payload.Version, original.Payload.Route
	if keyIsInID := s.spec.Versioned() || s.spec.IDKind() == "key"; !keyIsInID && s.rand.IntN(2) == 0 {
		key := s.rand.IntN(s.keys)
		it.Key, it.partition = "k"+strconv.Itoa(key), s.partition(key)
	}
	return it
}
