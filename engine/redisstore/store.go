// Package redisstore is the store of a service that deduplicates in Redis. It keeps the
// events that have been handled, and the position in each partition. Package dedupe has
// the rules and defines the terms.
//
// A service uses one of [IDGuard], [VersionGuard] and [LeaseGuard]. Start with
// [Store.Once], in which one Lua script stores an event's id and runs the handler's
// [Commands].
//
// Keys begin with kgen:N:GROUP:, where N is the version of the storage format that
// added the key.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/redisdb"
)

// Config names the Redis, and the service, topic and group whose keys a Store uses.
type Config struct {
	dedupe.Rules
	Client         *redis.Client
	Service, Topic string
}

// Store is one consumer group's part of a Redis.
type Store struct {
	Config
	Ledger *dedupe.Ledger

	pipeliner        pipeliner // for the calls that each record makes
	verdicts         consumer.Verdicts
	warnIrreversible sync.Once
}

// New returns a group's store.
func New(cfg Config) *Store {
	s := &Store{Config: cfg, pipeliner: pipeliner{client: cfg.Client}}
	s.Ledger = dedupe.NewLedger(s, cfg.Service, cfg.Topic, cfg.Group)
	return s
}

func (s *Store) key(name string) string  { return "kgen:1:" + s.Group + ":" + name }
func (s *Store) key2(name string) string { return "kgen:2:" + s.Group + ":" + name }

// luaNow sets now to the server's clock, in Unix milliseconds.
const luaNow = `local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
`

// scan calls found for each key that matches a pattern, perhaps twice.
func (s *Store) scan(ctx context.Context, pattern string, found func(key string) error) error {
	keys := s.Client.Scan(ctx, 0, pattern, 1000).Iterator()
	for key := range keys.Vals(ctx) {
		if err := found(key); err != nil {
			return err
		}
	}
	return keys.Err()
}

// groupOf returns the group in one of the store's keys, and the name after it.
func groupOf(key string) (group, name string) {
	group, name, _ = strings.Cut(key[len("kgen:1:"):], ":")
	return group, name
}

// fatalIfEvicting makes err fatal to the consumer if it says that Redis now has a
// policy that may evict the service's keys.
func fatalIfEvicting(err error) error {
	if _, evicts := errors.AsType[redisdb.EvictionError](err); evicts {
		return fmt.Errorf("%w: %w", consumer.ErrFatal, err)
	}
	return err
}
