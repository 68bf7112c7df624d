package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/redisdb"
	"github.com/kgen/kgen/engine/rig/memredis"
	"github.com/kgen/kgen/internal/verify/probe"
)

// Redis is the keys of one run.
type Redis struct {
	url, name string
	client    *redis.Client // kgen's own, which no gate cuts
	gate      *gate
	stop      func() // the embedded server
}

// OpenRedis uses the server at location, or an embedded one if that is empty.
// name is the run's group, and the start of each of its topics.
func OpenRedis(ctx context.Context, location, name string) (_ *Redis, err error) {
	r := &Redis{name: name, stop: func() {}}
	if location == "" {
		if location, r.stop, err = memredis.Start(); err != nil {
			return nil, fmt.Errorf("starting the embedded Redis: %w", err)
		}
	}
	connect := func(location string) (*redis.Client, error) {
		ctx, cancel := context.WithTimeout(ctx, reachTimeout)
		defer cancel()
		return redisdb.Open(ctx, redisdb.Config{URL: location, Log: quiet})
	}
	if r.client, err = connect(location); err != nil {
		r.stop()
		return nil, err
	}
	r.url = location
	if u, err := url.Parse(location); err == nil {
		r.gate, r.url = behindGate(*u, "6379", func(gated string) error {
			client, err := connect(gated)
			if err != nil {
				return err
			}
			return client.Close()
		})
	}
	return r, nil
}

// URL is what the service connects to.
func (r *Redis) URL() string { return r.url }

// Effects returns the ids of the events that took effect, in that order.
func (r *Redis) Effects(ctx context.Context) ([]string, error) {
	return r.client.LRange(ctx, probe.EffectsKey(r.name), 0, -1).Result()
}

// Interrupt implements fault.Store.
func (r *Redis) Interrupt(ctx context.Context) error { return r.gate.interrupt(ctx) }

// pattern matches every key of the run. The name is random, so no other has it.
func (r *Redis) pattern() string { return "*" + r.name + "*" }

func (r *Redis) keys(ctx context.Context) ([]string, error) {
	scan := r.client.Scan(ctx, 0, r.pattern(), 1000).Iterator()
	keys := slices.Sorted(scan.Vals(ctx))
	return slices.Compact(keys), scan.Err() // a scan may give a key twice
}

// Remove deletes all that the run made.
func (r *Redis) Remove(ctx context.Context) error {
	defer r.stop()
	r.gate.close()
	keys, err := r.keys(ctx)
	if err == nil && len(keys) > 0 {
		err = r.client.Unlink(ctx, keys...).Err()
	}
	if err != nil {
		err = fmt.Errorf("the scratch keys %s may be left in Redis, so delete them: %w", r.pattern(), err)
	}
	return errors.Join(err, r.client.Close())
}
