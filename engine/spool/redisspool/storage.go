package redisspool

import (
	"context"
	"errors"
	"io"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/service/redisconn"
	"github.com/kgen/kgen/engine/spool"
)

// Storage is the service.SpoolStorage in the Redis at Config.RedisURL.
type Storage struct{}

// Variables implements service.SpoolStorage.
func (Storage) Variables() []service.Variable { return redisconn.Variables() }

// Open implements service.SpoolStorage.
func (Storage) Open(ctx context.Context, h *service.Host) (spool.Store, error) {
	store, err := openFor(ctx, h)
	if err != nil {
		return nil, err
	}
	return store, nil
}

// List implements service.SpoolStorage.
func (Storage) List(ctx context.Context, h *service.Host, out io.Writer) error {
	store, err := openFor(ctx, h)
	if err != nil {
		return err
	}
	return errors.Join(store.List(ctx, out), store.Close())
}

func openFor(ctx context.Context, h *service.Host) (*Store, error) {
	client, err := redisconn.Open(ctx, h, true) // the sender's lease expires
	if err != nil {
		return nil, err
	}
	return New(client, h.Config.Topic, int64(h.Definition.Spool.MaxBytes)), nil
}
