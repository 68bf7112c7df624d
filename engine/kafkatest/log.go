package kafkatest

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// A testLog is the service's log, as part of a test's output.
type testLog struct {
	mu     sync.Mutex
	out    io.Writer
	errors map[*kgo.Record]error // the last that was logged about each record
}

func newTestLog(t testing.TB) *testLog {
	l := &testLog{out: t.Output(), errors: make(map[*kgo.Record]error)}
	t.Cleanup(func() { // a later write would panic
		l.mu.Lock()
		defer l.mu.Unlock()
		l.out = io.Discard
	})
	return l
}

func (l *testLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.out.Write(p)
}

func (l *testLog) errorOf(r *kgo.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.errors[r]
}

// A skipNoter keeps the errors that are logged about records. For a record that is skipped
// together with its batch, the log is the only place that has one.
type skipNoter struct {
	slog.Handler
	log *testLog
}

func (n skipNoter) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError || n.Handler.Enabled(ctx, level)
}

func (n skipNoter) Handle(ctx context.Context, line slog.Record) error {
	var (
		record *kgo.Record
		err    error
	)
	for attr := range line.Attrs {
		switch v := attr.Value.Any().(type) {
		case consumer.Described:
			record = v.Record()
		case error:
			err = v
		}
	}
	if record != nil && err != nil {
		n.log.mu.Lock()
		n.log.errors[record] = err
		n.log.mu.Unlock()
	}
	if !n.Handler.Enabled(ctx, line.Level) {
		return nil
	}
	return n.Handler.Handle(ctx, line)
}

func (n skipNoter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return skipNoter{n.Handler.WithAttrs(attrs), n.log}
}

func (n skipNoter) WithGroup(name string) slog.Handler {
	return skipNoter{n.Handler.WithGroup(name), n.log}
}
