package fault

import (
	"context"
	"time"

	"github.com/kgen/kgen/internal/verify/fleet"
)

// killWhileKeysWait kills a process that has committed past a record which is not yet
// due. The retry topic is then the only place in which its successor can find it.
func killWhileKeysWait(ctx context.Context, s *Stage) (string, error) {
	var victim *fleet.Process
	err := s.fires(ctx, "no process committed past a record that was waiting for its retry", func() bool {
		if victim == nil {
			victim = s.first(committedPastAWait)
		}
		return victim != nil
	})
	if err != nil {
		return "", err
	}
	return s.crash(ctx, victim)
}

func committedPastAWait(st fleet.Status) bool {
	for partition, run := range st.Deferred {
		if st.Offsets[partition] > run.Offset && time.Since(run.Ended) < run.Deferral {
			return true
		}
	}
	return false
}
