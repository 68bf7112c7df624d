package fault

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/probe"
)

// tampered waits until a process has interfered with its traffic since a time.
func (s *Stage) tampered(ctx context.Context, since time.Time, otherwise string) error {
	return s.fires(ctx, otherwise, func() bool {
		return s.first(func(st fleet.Status) bool { return st.Tampered.After(since) }) != nil
	})
}

// cut closes every connection to the brokers, a few times over.
func cut(ctx context.Context, s *Stage) (string, error) {
	since := time.Now()
	for range 3 {
		s.Fleet.Tell(probe.Command{Do: probe.Cut})
		if err := s.linger(ctx, time.Duration(s.Rand.Int64N(int64(200*time.Millisecond)))); err != nil {
			return "", err
		}
	}
	return "", s.tampered(ctx, since, "no process had a connection")
}

// loseReply lets a broker carry out a request, and drops its reply.
func loseReply(request kmsg.Key) func(context.Context, *Stage) (string, error) {
	return func(ctx context.Context, s *Stage) (string, error) {
		since := time.Now()
		s.Fleet.Tell(probe.Command{Do: probe.LoseReply, Request: request.Int16()})
		defer s.Fleet.Tell(release)
		return "", s.tampered(ctx, since, "no process got a reply to a "+request.Name()+" request")
	}
}

func loseCommitReply(ctx context.Context, s *Stage) (string, error) {
	if s.Spec.Transactional() {
		return loseReply(kmsg.TxnOffsetCommit)(ctx, s)
	}
	return loseReply(kmsg.OffsetCommit)(ctx, s)
}

// refuseWrites has the brokers refuse every write for a while: sends, outputs,
// and the dead letters of the poison that comes meanwhile.
func refuseWrites(ctx context.Context, s *Stage) (string, error) {
	since := time.Now()
	s.Fleet.Tell(probe.Command{Do: probe.Refuse})
	defer s.Fleet.Tell(release)
	if err := s.tampered(ctx, since, "no process wrote anything"); err != nil {
		return "", err
	}
	return "", s.linger(ctx, time.Second)
}

// killSpooler cuts a process off until it has spooled events, and kills it.
func killSpooler(ctx context.Context, s *Stage) (string, error) {
	victim, err := s.pick()
	if err != nil {
		return "", err
	}
	since := time.Now()
	victim.Tell(probe.Command{Do: probe.Isolate})
	if err := s.fires(ctx, "nothing was spooled", func() bool { return victim.Status().Spooled.After(since) }); err != nil {
		victim.Tell(release)
		return victim.Name, err
	}
	return s.crash(ctx, victim)
}

func interruptStores(ctx context.Context, s *Stage) (string, error) {
	for _, st := range s.Stores {
		if err := st.Interrupt(ctx); err != nil && ctx.Err() == nil {
			return "", Missed{err.Error()}
		}
	}
	return "", context.Cause(ctx)
}
