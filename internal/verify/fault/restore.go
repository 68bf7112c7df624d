package fault

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kgen/kgen/internal/verify/fleet"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/store"
)

// restoreRunning restores the store under instances that are at work.
func restoreRunning(ctx context.Context, s *Stage) (string, error) {
	b, err := s.staleBackup(ctx)
	if err != nil {
		return "", err
	}
	return "", s.restore(ctx, b, nil)
}

// restoreStopped does it as an operator would, who stops every instance first.
func restoreStopped(ctx context.Context, s *Stage) (string, error) {
	b, err := s.staleBackup(ctx)
	if err != nil {
		return "", err
	}
	running := s.Fleet.Running()
	for _, p := range running {
		if err := s.Stop(ctx, p); err != nil {
			return "", err
		}
	}
	return "", s.restore(ctx, b, running)
}

// loseLastWrites is a failover to a replica that is only just behind. As a rule
// no commit falls in between, so the store's own position looks right.
func loseLastWrites(ctx context.Context, s *Stage) (string, error) {
	b, err := s.backUp(ctx)
	if err != nil {
		return "", err
	}
	before, err := s.Ledger.Effects(ctx)
	if err != nil {
		return "", err
	}
	var readErr error
	err = s.fires(ctx, nothingToErase, func() bool {
		var now []string
		now, readErr = s.Ledger.Effects(ctx)
		return readErr != nil || len(now) > len(before)
	})
	if err := cmp.Or(readErr, err); err != nil {
		return "", err
	}
	return "", s.restore(ctx, b, nil)
}

const nothingToErase = "nothing took effect after the backup"

type backup struct {
	taken   time.Time // just before its contents
	restore store.Backup
}

func (s *Stage) backUp(ctx context.Context) (backup, error) {
	if err := s.fires(ctx, "the group never committed the first events", s.Settled); err != nil {
		return backup{}, err
	}
	taken := time.Now()
	restore, err := s.Ledger.BackUp(ctx)
	if errors.Is(err, store.ErrNoGate) {
		err = Missed{store.ErrNoGate.Error()}
	}
	return backup{taken, restore}, err
}

// staleBackup returns a backup that the group has since passed on every partition.
func (s *Stage) staleBackup(ctx context.Context) (backup, error) {
	b, err := s.backUp(ctx)
	if err == nil {
		err = s.awaitNewCommits(ctx, "the backup")
	}
	return b, err
}

// restore restores b, starts the instances of the stopped processes again, and
// waits for the group to be further on than it ever was. A sound service gets
// there only by healing the store.
func (s *Stage) restore(ctx context.Context, b backup, stopped []*fleet.Process) error {
	began := time.Now()
	erased, err := b.restore(ctx)
	if err != nil {
		return err
	}
	for i := 0; i < len(stopped) && err == nil; i++ {
		_, err = s.Start(ctx, stopped[i].Instance)
	}
	if err == nil {
		err = s.awaitNewCommits(ctx, "the restore")
	}
	s.Restores = append(s.Restores, history.Restore{
		Backup: b.taken, Span: history.Span{From: began, To: time.Now()}, Effects: erased.Effects, Writes: erased.Writes,
	})
	if err == nil && len(erased.Effects) == 0 {
		return Missed{nothingToErase}
	}
	return err
}
