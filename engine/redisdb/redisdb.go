// Package redisdb connects to Redis for a store or a spool. [Open] refuses a Redis
// Cluster and a server that may evict the service's keys, and warns if persistence is
// off.
package redisdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/client"
)

// CheckURL returns an error if the URL is malformed. It does not connect, and its error
// never repeats the URL.
func CheckURL(url string) error {
	if _, err := redis.ParseURL(url); url == "" || err != nil {
		return errors.New("want redis://USER:PASSWORD@HOST:PORT/NUMBER, or rediss:// for TLS, with special characters percent-encoded")
	}
	return nil
}

// EvictionError is the error of connecting to a Redis whose policy lets it drop
// the service's keys.
type EvictionError struct{ Policy string }

func (e EvictionError) Error() string {
	return "under maxmemory-policy " + e.Policy + ", Redis may evict what this service keeps there, and events would be lost or repeated: set it to noeviction"
}

// Config says how to connect.
type Config struct {
	URL string
	// Variable is the environment variable that the URL came from, for messages.
	Variable string
	// Expiring is set if some of the caller's keys have a time to live. The volatile
	// eviction policies, which leave other keys alone, are then refused too.
	Expiring bool
	Log      *slog.Logger
}

// Open connects, waiting for as long as Redis is down or loading its data.
func Open(ctx context.Context, cfg Config) (*redis.Client, error) {
	url, log, variable := cfg.URL, cfg.Log, cmp.Or(cfg.Variable, "REDIS_URL")
	harmless := func(policy string) bool { return !cfg.Expiring && strings.HasPrefix(policy, "volatile-") }
	err := CheckURL(url)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	options, _ := redis.ParseURL(url) // it is good
	options.ContextTimeoutEnabled = true
	// A failover may bring a server with another policy, and CONFIG SET may change
	// it under an open connection.
	options.ConnMaxLifetime = cmp.Or(options.ConnMaxLifetime, time.Minute)
	options.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		info, err := readInfo(conn.Info(ctx, "memory"))
		// This is the handshake's last step, and the client does not look at ctx again before
		// it writes. A command that was given up meanwhile must not be sent.
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, answered := errors.AsType[redis.Error](err); answered {
			return nil // INFO is forbidden: audit warns of that, once
		}
		if policy := info["maxmemory_policy"]; policy != "" && policy != "noeviction" && !harmless(policy) {
			return EvictionError{policy}
		}
		return err
	}
	db := redis.NewClient(options)
	for {
		if err = db.Ping(ctx).Err(); err == nil {
			err = audit(ctx, db, log)
			break
		}
		_, answered := errors.AsType[redis.Error](err)
		if _, evicts := errors.AsType[EvictionError](err); evicts || answered && !transient(err) {
			break
		}
		log.Warn("waiting for the Redis of "+variable, "error", err)
		if !client.Sleep(ctx, 2*time.Second) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connecting to %s: %w", variable, err), db.Close())
	}
	return db, nil
}

func audit(ctx context.Context, db *redis.Client, log *slog.Logger) error {
	info, err := readInfo(db.Info(ctx))
	if err != nil {
		log.Warn("cannot check Redis's persistence and eviction", "error", err)
		return nil
	}
	if info["cluster_enabled"] == "1" {
		return errors.New("this is a Redis Cluster, where one script cannot reach all the keys that it needs: use a single primary")
	}
	if info["aof_enabled"] == "0" {
		log.Warn("Redis's persistence is off, so its restart forgets what this service keeps there: set appendonly yes and appendfsync always")
	}
	return nil
}

// readInfo parses the answer to INFO, which hosted services allow where they forbid CONFIG.
func readInfo(answer *redis.StringCmd) (map[string]string, error) {
	info := make(map[string]string)
	for line := range strings.Lines(answer.Val()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, answer.Err()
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

// go-redis has one logger for the whole process, which by default would write plain
// text among the service's JSON lines.
func init() { redis.SetLogger(debugLog{}) }

type debugLog struct{}

func (debugLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...), "source", "go-redis")
}
