package fault

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/probe"
)

var release = probe.Command{Do: probe.Release}

// hold returns a process that a cue has blocked: the seed's choice, unless that
// one has nothing to block on.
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
		victim, err := s.hold(ctx, probe.Command{Do: when})
		if err == nil && when == probe.HoldBefore {
			err = s.temptCommit(ctx, victim)
		}
		if err != nil {
			return "", err
		}
		return s.crash(ctx, victim)
	}
}

// temptCommit gives a process with a blocked handler its chance to commit past
// that: it runs a later record of the partition, and then commits anything.
func (s *Stage) temptCommit(ctx context.Context, p *fleet.Process) error {
	const toFinish = 100 * time.Millisecond
	var overtaken time.Time
	return s.hope(ctx, 2*s.commitChance(), func() bool {
		st := p.Status()
		if began := st.Began[st.HeldPartition]; overtaken.IsZero() && began.After(st.Held) {
			overtaken = began
		}
		return !overtaken.IsZero() && slices.ContainsFunc(slices.Collect(maps.Values(st.Committed)), overtaken.Add(toFinish).Before)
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
	victim, err := s.hold(ctx, probe.Command{Do: probe.HoldBefore})
	if err != nil {
		return "", err
	}
	partition, since := victim.Status().HeldPartition, time.Now()
	defer victim.Pause()()
	victim.Tell(release)
	if !rebalances(s.Spec) {
		return victim.Name, s.linger(ctx, s.Session+s.Session/4)
	}

	var successor *fleet.Process
	err = s.fires(ctx, "no other process took over the paused one's partition", func() bool {
		successor = s.first(func(st fleet.Status) bool { return st.Began[partition].After(since.Add(s.Session / 2)) })
		return successor != nil
	})
	if err != nil {
		return victim.Name, err
	}
	// It may have to wait for a lock or a lease of the paused process.
	takeover := time.Now()
	return victim.Name, s.hope(ctx, s.commitChance(), func() bool {
		return successor.Status().Committed[partition].After(takeover) && time.Since(since) > s.Session
	})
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
	getsWork := s.Spec.Settings.Topic.Partitions > len(elders)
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
