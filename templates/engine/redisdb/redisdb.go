// Package redisdb connects to Redis, and checks that it can be relied on.
package redisdb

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

// CheckURL does not connect, and its error never repeats the URL.
func CheckURL(url string) error {
	if _, err := redis.ParseURL(url); url == "" || err != nil {
		return errors.New("want redis://USER:PASSWORD@HOST:PORT/NUMBER, or rediss:// for TLS, with special characters percent-encoded")
	}
	return nil
}

// Open connects, waiting for as long as Redis is down or loading its data.
func Open(ctx context.Context, url string, log *slog.Logger) (*redis.Client, error) {
	err := CheckURL(url)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	options, _ := redis.ParseURL(url) // it is good
	options.ContextTimeoutEnabled = true
	db := redis.NewClient(options)
	for {
		if err = db.Ping(ctx).Err(); err == nil {
			err = audit(ctx, db, log)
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
		return nil, errors.Join(fmt.Errorf("connecting to REDIS_URL: %w", err), db.Close())
	}
	return db, nil
}

// audit reads INFO, which hosted services allow where they forbid CONFIG.
func audit(ctx context.Context, db *redis.Client, log *slog.Logger) error {
	text, err := db.Info(ctx).Result()
	if err != nil {
		log.Warn("cannot check Redis's persistence and eviction", "error", err)
		return nil
	}
	info := make(map[string]string)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	if info["cluster_enabled"] == "1" {
		return errors.New("this is a Redis Cluster, where one script cannot reach all the keys that it needs: use a single primary")
	}
	if info["aof_enabled"] == "0" {
		log.Warn("Redis's persistence is off, so its restart forgets what this service keeps there: set appendonly yes and appendfsync always")
	}
	if policy := info["maxmemory_policy"]; policy != "" && policy != "noeviction" {
		log.Warn("Redis may evict what this service keeps there when its memory is full: set maxmemory-policy noeviction", "policy", policy)
	}
	return nil
}

// transient reports whether an answer is about the server's own state.
func transient(err error) bool {
	for _, prefix := range []string{"LOADING", "BUSY", "MASTERDOWN", "READONLY", "MISCONF", "OOM", "NOREPLICAS", "max number of clients"} {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}
