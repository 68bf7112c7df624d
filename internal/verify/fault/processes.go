package fault

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
)

var release = probe.Command{Do: probe.Release}

// hold returns a process that a cue has blocked: the seed's choice, unless that
// one has nothing to block on. A hold of handlers blocks one in each input that the
// process has work of.
func (s *Stage) hold(ctx context.Context, cue probe.Command) (victim *fleet.Process, err error) {
	chosen, err := s.pick()
	if err != nil {
		return nil, err
	}
	since := time.Now()
	held := func() bool {
		victim = s.first(func(st fleet.Status) bool { return st.Held.After(since) })
		return victim != nil
	}
	if cue.Do != probe.HoldReply {
		cue.Since = since.Add(-s.Delay).UnixNano()
	}
	chosen.Tell(cue)
	if err = s.hope(ctx, time.Second, held); err == nil && victim == nil {
		for _, p := range s.Fleet.Running() {
			if p != chosen {
				p.Tell(cue)
			}
		}
		err = s.fires(ctx, "no process got to the point at which it was to be blocked", held)
	}
	for _, p := range s.Fleet.Running() {
		if p != victim {
			p.Tell(release)
		}
	}
	if err == nil && cue.Do != probe.HoldReply {
		err = s.hope(ctx, time.Second, func() bool { return len(victim.Status().HeldSince(since)) >= len(s.Inputs) })
	}
	return victim, err
}

// fires waits for the proof that a fault has fired.
func (s *Stage) fires(ctx context.Context, otherwise string, fired func() bool) error {
	if err := s.hope(ctx, s.Patience, fired); err != nil || fired() {
		return err
	}
	return Missed{otherwise}
}

// crash kills a process, and starts its instance again.
func (s *Stage) crash(ctx context.Context, p *fleet.Process) (string, error) {
	p.Kill()
	_, err := s.Start(ctx, p.Instance)
	return p.Name, err
}

// killHeld kills a process with a handler blocked: before its effect, where a
// wrong engine loses the record, or after, where one repeats it. A kill at a
// random moment rarely finds either.
func killHeld(when probe.Action) func(context.Context, *Stage) (string, error) {
	return func(ctx context.Context, s *Stage) (string, error) {
		since := time.Now()
		victim, err := s.hold(ctx, probe.Command{Do: when})
		if err == nil && when == probe.HoldBefore {
			err = s.temptCommit(ctx, victim, victim.Status().HeldSince(since))
		}
		if err != nil {
			return "", err
		}
		return s.crash(ctx, victim)
	}
}

// temptCommit gives a process with blocked handlers its chance to commit past each:
// it runs a later record of the partition, and then commits anything of that input.
func (s *Stage) temptCommit(ctx context.Context, p *fleet.Process, held []int32) error {
	const toFinish = 100 * time.Millisecond
	overtaken := make(map[int]time.Time) // by input
	return s.hope(ctx, 2*s.commitChance(), func() bool {
		st, tempted := p.Status(), make(map[int]bool)
		for _, place := range held {
			if input, _ := probe.Locate(place); overtaken[input].IsZero() && st.Began[place].After(st.Holds[place]) {
				overtaken[input] = st.Began[place]
			}
		}
		for place, asked := range st.Committed {
			if input, _ := probe.Locate(place); !overtaken[input].IsZero() && asked.After(overtaken[input].Add(toFinish)) {
				tempted[input] = true
			}
		}
		return len(tempted) == len(held)
	})
}

// killWriter kills a process whose write is stored, before it hears of that.
func killWriter(ctx context.Context, s *Stage) (string, error) {
	victim, err := s.hold(ctx, probe.Command{Do: probe.HoldReply, Request: kmsg.Produce.Int16()})
	if err != nil {
		return "", err
	}
	return s.crash(ctx, victim)
}

func killAtRandom(ctx context.Context, s *Stage) (string, error) {
	victim, err := s.pick()
	if err == nil {
		err = s.linger(ctx, time.Duration(s.Rand.Int64N(int64(500*time.Millisecond))))
	}
	if err != nil {
		return "", err
	}
	return s.crash(ctx, victim)
}

// terminate stops a process that has a handler which will never return.
func terminate(ctx context.Context, s *Stage) (string, error) {
	victim, err := s.pick()
	if err == nil && s.Spec.Consumes() {
		victim, err = s.hold(ctx, probe.Command{Do: probe.HoldBefore})
	}
	if err != nil {
		return "", err
	}
	if err = s.Stop(ctx, victim); err == nil {
		_, err = s.Start(ctx, victim.Instance)
	}
	return victim.Name, err
}

// freeze pauses a process in the middle of a handler, which goes on when it
// wakes: by then its partition has another owner, who is further on.
func freeze(ctx context.Context, s *Stage) (string, error) {
	began := time.Now()
	victim, err := s.hold(ctx, probe.Command{Do: probe.HoldBefore})
	if err != nil {
		return "", err
	}
	held, since := victim.Status().HeldSince(began), time.Now()
	defer victim.Pause()()
	victim.Tell(release)
	if !rebalances(s.Spec) {
		return victim.Name, s.linger(ctx, s.Session+s.Session/4)
	}

	var successor *fleet.Process
	err = s.fires(ctx, "no other process took over the paused one's partition", func() bool {
		successor = s.first(func(st fleet.Status) bool { return allAfter(st.Began, held, since.Add(s.Session/2)) })
		return successor != nil
	})
	if err != nil {
		return victim.Name, err
	}
	// It may have to wait for a lock or a lease of the paused process.
	takeover := time.Now()
	return victim.Name, s.hope(ctx, s.commitChance(), func() bool {
		return allAfter(successor.Status().Committed, held, takeover) && time.Since(since) > s.Session
	})
}

func allAfter(times map[int32]time.Time, partitions []int32, since time.Time) bool {
	return !slices.ContainsFunc(partitions, func(partition int32) bool { return !times[partition].After(since) })
}

// replaceMember adds an instance, lets it get ahead on the partitions that it
// takes, and stops the oldest: whose last commit must leave those alone.
func replaceMember(ctx context.Context, s *Stage) (string, error) {
	elders := s.Fleet.Running()
	if len(elders) == 0 {
		return "", ErrDied
	}
	newcomer, err := s.Start(ctx, names[slices.IndexFunc(names, func(name string) bool { return !s.runs(name) })])
	if err != nil {
		return "", err
	}
	getsWork := slices.ContainsFunc(s.Inputs, func(in scratch.Topic) bool { return in.Spec.Settings.Topic.Partitions > len(elders) })
	err = s.Await(ctx, newcomer.Name+" to join the group and take its share", func() bool {
		st := newcomer.Status()
		return !st.Joined.IsZero() && (st.Runs > 0 || !getsWork)
	})
	if err == nil && getsWork {
		working := time.Now()
		err = s.hope(ctx, 4*s.commitChance(), func() bool {
			st := newcomer.Status()
			for partition := range st.Began {
				if !st.Committed[partition].After(working) {
					return false
				}
			}
			return true
		})
	}
	if err != nil {
		return "", err
	}
	return elders[0].Name, s.Stop(ctx, elders[0])
}
