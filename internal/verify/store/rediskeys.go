package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// EmbedRedis starts a server that holds nothing but what one run puts there. The team's own
// code names its keys as it likes, so on a shared server they would be the real ones.
func EmbedRedis(ctx context.Context) (*Redis, error) { return OpenRedis(ctx, "", "") }

// Key is the contents of one of the team's Redis keys.
type Key struct {
	Name string
	// TTL is 0 for a key that does not expire.
	TTL time.Duration
	// Entries has one for a string, and otherwise one for each element.
	Entries []Entry
}

// Entry is a value with its field, its index in a list or a stream, or its member of a
// sorted set.
type Entry struct{ At, Value string }

// Keys reads every key but kgen's own.
func (r *Redis) Keys(ctx context.Context) (all []Key, _ error) {
	names, err := r.keys(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "kgen:") {
			continue
		}
		key, err := r.read(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("reading the Redis key %s: %w", name, err)
		}
		all = append(all, key)
	}
	return all, nil
}

func (r *Redis) read(ctx context.Context, name string) (Key, error) {
	key := Key{Name: name, TTL: max(0, r.client.PTTL(ctx, name).Val())}
	add := func(at, value any) { key.Entries = append(key.Entries, Entry{fmt.Sprint(at), fmt.Sprint(value)}) }
	switch r.client.Type(ctx, name).Val() {
	case "stream": // the ids of its entries are times
		messages, err := r.client.XRange(ctx, name, "-", "+").Result()
		for i, m := range messages {
			fields, _ := json.Marshal(m.Values) // strings always encode
			add(i, string(fields))
		}
		return key, err
	case "hll": // only the embedded server has this type
		count, err := r.client.PFCount(ctx, name).Result()
		add("", count)
		return key, err
	}
	commands, err := r.dump(ctx, name)
	for i, c := range commands {
		switch c[0] {
		case "SET", "SADD":
			add("", c[2])
		case "RPUSH":
			add(i, c[2])
		case "HSET":
			add(c[2], c[3])
		case "ZADD":
			add(c[3], strconv.FormatFloat(c[2].(float64), 'f', -1, 64))
		}
	}
	return key, err
}
