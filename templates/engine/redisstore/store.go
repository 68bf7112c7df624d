// Package redisstore keeps, in Redis, what tells a repeated event from a new
// one. Its keys begin with kgen:1:GROUP:, where 1 is their format's version.
package redisstore

import (
	"log/slog"

	"github.com/redis/go-redis/v9"
)

// Store is one consumer group's part of a Redis.
type Store struct {
	Client *redis.Client
	group  string
	log    *slog.Logger
}

// New returns a group's store.
func New(client *redis.Client, group string, log *slog.Logger) *Store {
	return &Store{Client: client, group: group, log: log}
}

func (s *Store) key(name string) string { return "kgen:1:" + s.group + ":" + name }
