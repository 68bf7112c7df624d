package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
)

// The hash "versions" maps each key to its version, and "parked:HASH" holds one
// key's early records by version. Scripts compare versions as text, since Lua's
// numbers are too short for them.

// KEYS[2] is versions, and KEYS[3] parked. ARGV[3] is the key, and ARGV[4] the
// version before the event's.
var applyScript = guarded(
	`if (redis.call('HGET', KEYS[2], ARGV[3]) or '0') ~= ARGV[4] then return {'done', ''} end`,
	`redis.call('HINCRBY', KEYS[2], ARGV[3], 1)`,
	`redis.call('HSET', KEYS[2], ARGV[3], ARGV[4])`,
	`redis.call('HDEL', KEYS[3], redis.call('HGET', KEYS[2], ARGV[3]))`)

// KEYS: versions, parked. ARGV: key, the version last seen, version, record.
var (
	parkScript = redis.NewScript(`
if (redis.call('HGET', KEYS[1], ARGV[1]) or '0') ~= ARGV[2] then return 0 end
redis.call('HSETNX', KEYS[2], ARGV[3], ARGV[4])
return 1`)
	seedScript = redis.NewScript(`
if (redis.call('HGET', KEYS[1], ARGV[1]) or '0') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1`)
)

func (s *Store) versionKeys(key []byte) []string {
	return []string{s.key("versions"), s.key(fmt.Sprintf("parked:%x", dedupe.HashOf(s.group, key)))}
}

func (s *Store) current(ctx context.Context, key []byte) (int64, error) {
	version, err := s.Client.HGet(ctx, s.key("versions"), string(key)).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return version, err
}

// Apply runs effect's commands if version is the next of the record's key. It
// skips an older one, and parks one that is early.
func (s *Store) Apply(ctx context.Context, a *consumer.Attempt, version int64, effect Effect) error {
	key := a.Record.Key
	for {
		current, err := s.current(ctx, key)
		switch {
		case err != nil:
			return consumer.Outage(fmt.Errorf("checking the version: %w", err))
		case version <= current:
			dedupe.Skip(s.log, a, "version", version)
			return nil
		case version == current+1:
			event := fmt.Sprintf("%x:%d", dedupe.HashOf(s.group, key), version)
			return s.apply(ctx, a, effect, applyScript, event, s.versionKeys(key), key, current)
		}

		record, err := dedupe.Pack(a)
		if err != nil {
			return err
		}
		// It is refused if the key has moved on meanwhile: the version that
		// moved it has looked for this one already.
		parked, err := parkScript.Run(ctx, s.Client, s.versionKeys(key), key, current, version, record).Bool()
		if err != nil {
			return consumer.Outage(fmt.Errorf("parking the record: %w", err))
		}
		if parked {
			a.Outcome = dedupe.Parked
			s.log.Warn("record parked", consumer.Describe(a.Record), "version", version, "waiting_for", current+1)
			return nil
		}
	}
}

// Seed declares a key's versions up to the given one applied. It never lowers one.
func (s *Store) Seed(ctx context.Context, key []byte, version int64) error {
	for {
		current, err := s.current(ctx, key)
		if err != nil || version <= current {
			return err
		}
		if seeded, err := seedScript.Run(ctx, s.Client, s.versionKeys(key), key, current, version).Bool(); err != nil || seeded {
			return err
		}
	}
}

// NextParked implements dedupe.Parking.
func (s *Store) NextParked(ctx context.Context, key []byte) (int64, []byte, error) {
	current, err := s.current(ctx, key)
	if err != nil {
		return 0, nil, err
	}
	record, err := s.Client.HGet(ctx, s.versionKeys(key)[1], strconv.FormatInt(current+1, 10)).Bytes()
	if errors.Is(err, redis.Nil) {
		return 0, nil, nil
	}
	return current + 1, record, err
}

// Unpark implements dedupe.Parking.
func (s *Store) Unpark(ctx context.Context, key []byte, version int64) error {
	return s.Client.HDel(ctx, s.versionKeys(key)[1], strconv.FormatInt(version, 10)).Err()
}
