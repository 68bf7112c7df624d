// Package redisstore keeps, in Redis, what tells a repeated event from a new
// one. Its keys begin with kgen:1:GROUP:, where 1 is their format's version.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/templates/engine/client"
)

// Store is one consumer group's part of a Redis.
type Store struct {
	Client *redis.Client
	group  string
	log    *slog.Logger
}

// Open connects, waiting for as long as Redis is down or loading its data.
func Open(ctx context.Context, url, group string, log *slog.Logger) (*Store, error) {
	options, err := redis.ParseURL(url)
	if url == "" || err != nil { // its error may repeat the password
		return nil, errors.New("REDIS_URL: want redis://USER:PASSWORD@HOST:PORT/NUMBER, or rediss:// for TLS, with special characters percent-encoded")
	}
	options.ContextTimeoutEnabled = true
	s := &Store{Client: redis.NewClient(options), group: group, log: log}
	for {
		if err = s.Client.Ping(ctx).Err(); err == nil {
			err = s.audit(ctx)
			break
		}
		if _, answered := errors.AsType[redis.Error](err); answered && !transient(err) {
			break
		}
		log.Warn("waiting for the Redis of REDIS_URL", "error", err)
		if !client.Sleep(ctx, 2*time.Second) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to REDIS_URL: %w", err), s.Close())
	}
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.Client.Close() }

// audit reads INFO, which hosted services allow where they forbid CONFIG.
func (s *Store) audit(ctx context.Context) error {
	text, err := s.Client.Info(ctx).Result()
	if err != nil {
		s.log.Warn("cannot check Redis's persistence and eviction", "error", err)
		return nil
	}
	info := make(map[string]string)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	if info["cluster_enabled"] == "1" {
		return errors.New("this is a Redis Cluster, where one script cannot reach both an id and the keys of its effect: use a single primary")
	}
	if info["aof_enabled"] == "0" {
		s.log.Warn("Redis's persistence is off, so its restart forgets what was handled: set appendonly yes and appendfsync always")
	}
	if policy := info["maxmemory_policy"]; policy != "" && policy != "noeviction" {
		s.log.Warn("Redis may evict what was handled when its memory is full: set maxmemory-policy noeviction", "policy", policy)
	}
	return nil
}

func (s *Store) key(name string) string { return "kgen:1:" + s.group + ":" + name }

// transient reports whether an answer is about the server's own state.
func transient(err error) bool {
	for _, prefix := range []string{"LOADING", "BUSY", "MASTERDOWN", "READONLY", "MISCONF", "OOM", "NOREPLICAS", "max number of clients"} {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}

// luaNow sets now to the server's clock, in Unix milliseconds.
const luaNow = `local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
`
