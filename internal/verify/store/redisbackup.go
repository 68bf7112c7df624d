package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A command is one for Redis, with its arguments.
type command []any

// BackUp copies the run's keys. Redis cannot list keys as of one moment without
// blocking everyone who uses it, so the service is kept away meanwhile.
func (r *Redis) BackUp(ctx context.Context) (Backup, error) {
	var rebuild []command
	err := r.gate.alone(ctx, func() error {
		keys, err := r.storeKeys(ctx)
		if err != nil {
			return err
		}
		for _, key := range keys {
			commands, err := r.dump(ctx, key)
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			rebuild = append(rebuild, commands...)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("backing up the scratch keys: %w", err)
	}
	return func(ctx context.Context) (erased Erased, err error) {
		err = r.gate.alone(ctx, func() (err error) {
			erased, err = r.restore(ctx, rebuild)
			return err
		})
		if err != nil {
			return Erased{}, fmt.Errorf("restoring the scratch keys: %w", err)
		}
		return erased, nil
	}, nil
}

// storeKeys leaves out a spool, whose events Kafka does not have and cannot bring back.
func (r *Redis) storeKeys(ctx context.Context) ([]string, error) {
	keys, err := r.keys(ctx)
	return slices.DeleteFunc(keys, func(key string) bool { return strings.Contains(key, ":spool:"+r.name+":") }), err
}

// dump returns the commands that make a key again. The embedded Redis has DUMP
// for strings only.
func (r *Redis) dump(ctx context.Context, key string) ([]command, error) {
	kind, err := r.client.Type(ctx, key).Result()
	if err != nil {
		return nil, err
	}
	var commands []command
	add := func(name string, args ...any) { commands = append(commands, append(command{name, key}, args...)) }
	switch kind {
	case "none": // it has just expired
	case "string":
		var values []any // MGET, unlike GET, does not fail for one that has just expired
		if values, err = r.client.MGet(ctx, key).Result(); err == nil && values[0] != nil {
			add("SET", values[0])
		}
	case "list":
		var items []string
		items, err = r.client.LRange(ctx, key, 0, -1).Result()
		for _, item := range items {
			add("RPUSH", item)
		}
	case "set":
		var members []string
		members, err = r.client.SMembers(ctx, key).Result()
		for _, member := range members {
			add("SADD", member)
		}
	case "hash":
		var fields map[string]string
		fields, err = r.client.HGetAll(ctx, key).Result()
		for field, value := range fields {
			add("HSET", field, value)
		}
	case "zset":
		var members []redis.Z
		members, err = r.client.ZRangeWithScores(ctx, key, 0, -1).Result()
		for _, z := range members {
			add("ZADD", z.Score, z.Member)
		}
	default:
		err = fmt.Errorf("verify cannot copy a %s", kind)
	}
	if err != nil {
		return nil, err
	}

	const forEver = time.Duration(-1)
	left, err := r.client.PTTL(ctx, key).Result()
	if left != forEver {
		add("PEXPIRE", left.Milliseconds())
	}
	return commands, err
}

func (r *Redis) restore(ctx context.Context, rebuild []command) (Erased, error) {
	before, err := r.Effects(ctx)
	if err != nil {
		return Erased{}, err
	}
	keys, err := r.storeKeys(ctx)
	if err != nil {
		return Erased{}, err
	}
	_, err = r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range keys {
			pipe.Unlink(ctx, key)
		}
		for _, c := range rebuild {
			pipe.Do(ctx, c...)
		}
		return nil
	})
	if err != nil {
		return Erased{}, err
	}
	after, err := r.Effects(ctx)
	return Erased{Effects: missing(before, after)}, err
}
