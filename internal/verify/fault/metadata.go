package fault

import (
	"context"
	"slices"
	"time"

	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

// RestartBehindStuck names a fault that has a promise of its own.
const RestartBehindStuck = "restart behind a stuck record"

// ListsFinished reports whether a service's commits list the records that have finished
// above them. That needs an input in which one record can overtake another.
func ListsFinished(s specs.Spec) bool {
	return s.Consumes() && s.Semantics == specs.AtLeastOnce && !s.HasStore() &&
		slices.ContainsFunc(s.Inputs, func(in specs.Input) bool { return overtakes(in.Ordering) })
}

func overtakes(o specs.Ordering) bool { return o == specs.OrderKey || o == specs.OrderNone }

// restartBehindStuck stops a process that has finished records above a blocked one.
func restartBehindStuck(ctx context.Context, s *Stage) (string, error) {
	victim, err := s.stickCommit(ctx)
	if err != nil {
		return "", err
	}
	stopped := time.Now()
	if err = s.Stop(ctx, victim); err == nil {
		_, err = s.Start(ctx, victim.Instance)
	}
	if err == nil {
		err = s.Recover(ctx, RestartBehindStuck)
	}
	s.Restarts = append(s.Restarts, history.Restart{Process: victim.Name, Span: history.Span{From: stopped, To: time.Now()}})
	return victim.Name, err
}

// damageMetadata has the brokers store a list that counts a blocked record as
// finished, and kills the process. Its successor must not believe the list.
func damageMetadata(ctx context.Context, s *Stage) (string, error) {
	since := time.Now()
	victim, err := s.stickCommit(ctx, probe.Command{Do: probe.Damage})
	if err != nil {
		return "", err
	}
	if !victim.Status().Tampered.After(since) {
		victim.Tell(release)
		return "", Missed{"the probe could not alter the commit's list of finished records"}
	}
	return s.crash(ctx, victim)
}

// stickCommit returns a process whose commit stays behind a blocked handler, and lists
// later records as finished. The cues are in force in it from before the block.
func (s *Stage) stickCommit(ctx context.Context, cues ...probe.Command) (*fleet.Process, error) {
	const unlisted = "no commit listed finished records above a blocked one"
	// A record that runs from the retry topic holds back no commit, so another is tried.
	const tries = 8
	for range tries {
		for _, cue := range cues {
			s.Fleet.Tell(cue)
		}
		since, listed := time.Now(), false
		victim, err := s.hold(ctx, probe.Command{Do: probe.HoldBefore})
		if err == nil {
			err = s.fires(ctx, unlisted, func() bool {
				st := victim.Status()
				stuck := slices.DeleteFunc(st.HeldSince(since), func(place int32) bool {
					input, _ := probe.Locate(place)
					return !overtakes(s.Inputs[input].Spec.Ordering) || st.Offsets[place] > st.HeldAt[place]
				})
				listed = slices.ContainsFunc(stuck, func(place int32) bool { return st.Listed[place].After(st.Holds[place]) })
				return listed || len(stuck) == 0
			})
		}
		if err == nil && listed {
			return victim, nil
		}
		if s.Fleet.Tell(release); err != nil {
			return nil, err
		}
	}
	return nil, Missed{unlisted}
}
