package rig

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/engine/service"
)

// stage is what a scenario runs on: the brokers, and a scratch copy of each
// store that the service uses.
type stage struct {
	guarantee service.Guarantee
	written   string // the topic that the service writes
	sent      Input  // the same, for a producer
	registry  Registry
	out       io.Writer
	cluster   *kfake.Cluster
	cfg       service.Config // it points at all of them
	db        *sql.DB        // nil without a database
	cleanups  []func()
}

// open sets the stage up. Call close afterwards, even if it fails.
func (s *stage) open(ctx context.Context, d Demo) (err error) {
	if s.cluster, s.cfg, err = d.startBroker(ctx); err != nil {
		return err
	}
	s.onClose(s.cluster.Close)
	stopRegistry, err := d.startRegistry(ctx, &s.cfg)
	if err != nil {
		return err
	}
	s.onClose(stopRegistry)

	dir, err := os.MkdirTemp("", "demo")
	if err != nil {
		return err
	}
	s.onClose(func() { warn("removing "+dir, os.RemoveAll(dir)) })
	s.cfg.SpoolDir = filepath.Join(dir, "spool")

	if d.StartRedis != nil {
		var stop func()
		if s.cfg.RedisURL, stop, err = d.StartRedis(); err != nil {
			return fmt.Errorf("starting the embedded Redis: %w", err)
		}
		s.onClose(stop)
	}
	if d.Database != nil {
		return s.openDatabase(ctx, d.Database, dir)
	}
	return nil
}

func (s *stage) onClose(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// say prints a line of the demo's story.
func (s *stage) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

// warn reports a failed cleanup, which does not change the demo's verdict.
func warn(doing string, err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", doing, err)
	}
}

// await polls done until it reports true or fails. If ctx ends first, the error
// names what the demo waited for.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for client.Sleep(ctx, pollInterval) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
}

// idsIn returns the id of each committed record in a topic.
func idsIn(ctx context.Context, brokers []string, topic string) ([]string, error) {
	records, err := membroker.ReadAll(ctx, brokers, topic)
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = string(event.Headers(r.Headers).Get(event.IDHeader))
	}
	return ids, err
}
