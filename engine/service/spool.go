package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
)

// SpoolStorage is where a spool is kept: [DiskSpool], or redisspool.Storage.
type SpoolStorage interface {
	Variables() []Variable
	// Open returns a store that the caller closes.
	Open(context.Context, *Host) (spool.Store, error)
	// List writes a JSON line for each event, while another process may have the spool open.
	List(context.Context, *Host, io.Writer) error
}

func (h *Host) newSpoolingProducer(ctx context.Context, cfg producer.Config) (*producer.Producer, error) {
	store, err := h.Definition.Spool.Storage.Open(ctx, h)
	if err != nil {
		return nil, err
	}
	// A shutdown must leave a send enough time to wait for Kafka and then be spooled.
	after := max(time.Second, min(h.Definition.Spool.After, h.Config.ShutdownTimeout/4))
	return producer.NewSpooling(cfg, store, after)
}

// ListSpool writes a JSON line for each event that waits in the spool, or that was set
// aside there because Kafka refused it.
func (d Definition) ListSpool(ctx context.Context, cfg Config, out io.Writer) error {
	if d.Spool.Storage == nil {
		return errors.New("this service has no spool")
	}
	return d.WithHost(ctx, cfg, func(h *Host) error { return d.Spool.Storage.List(ctx, h, out) })
}

// DiskSpool is the SpoolStorage in the folder Config.SpoolDir.
type DiskSpool struct{}

const spoolDir = "SPOOL_DIR"

// Variables implements SpoolStorage.
func (DiskSpool) Variables() []Variable {
	return []Variable{{
		Name:  spoolDir,
		Read:  func(r *env.Reader, cfg *Config, name string) { env.Var(r, &cfg.SpoolDir, name, env.Text) },
		Check: checkSpoolDir,
	}}
}

func checkSpoolDir(cfg Config) error {
	if cfg.SpoolDir == "" {
		return errors.New("required: want a folder that outlives this process")
	}
	return nil
}

// Open implements SpoolStorage.
func (DiskSpool) Open(_ context.Context, h *Host) (store spool.Store, err error) {
	if err = checkSpoolDir(h.Config); err == nil {
		store, err = spool.OpenDisk(h.Config.SpoolDir, int64(h.Definition.Spool.MaxBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Client().Var(spoolDir), err)
	}
	return store, nil
}

// List implements SpoolStorage.
func (DiskSpool) List(_ context.Context, h *Host, out io.Writer) (err error) {
	if err = checkSpoolDir(h.Config); err == nil {
		err = spool.ListDisk(h.Config.SpoolDir, out)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.Client().Var(spoolDir), err)
	}
	return nil
}
