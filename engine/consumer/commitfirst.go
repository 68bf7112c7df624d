package consumer

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"
)

// CommitBeforeHandling runs no record twice: after a crash, whatever was
// committed but not handled is lost.
var CommitBeforeHandling Rule = beforeHandling{}

type beforeHandling struct{}

func (beforeHandling) commitPoint(w *window) position {
	if w.closed {
		return w.committed // it would only commit records that will never run
	}
	return w.admitted
}

// A commit that was sent is not enough: unless the broker has confirmed it,
// the partition's next owner may read the record too.
func (beforeHandling) mayStart(t *task) bool { return t.seq <= t.window.committed.seq }

// No other instance will run what this one commits, so every admitted record should
// run.
func (beforeHandling) drainPoint(w *window) uint64 { return w.admitted.seq }

// A record is committed before it can kill the process.
func (beforeHandling) repeats() bool { return false }

// Skipping part of the log is better than reading it again.
func (beforeHandling) reset() kgo.Offset { return kgo.NewOffset().AtEnd() }

// Skipped is the outcome of a record whose one try failed.
const Skipped Outcome = "skipped"

// Once returns a Step that gives each record one try, and logs its failure.
func Once(log *slog.Logger, step Step) Step {
	return func(ctx context.Context, a *Attempt) error {
		if err := step(ctx, a); err != nil {
			Skip(log, err, a)
		}
		return nil
	}
}
