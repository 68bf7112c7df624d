package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// The hash "versions" maps each key to its version, and "parked:HASH" holds one key's
// early records by version. Scripts compare versions as text, because a Lua number
// cannot hold every int64.

// KEYS from 5 on are versionKeys. ARGV[9] is the key, and ARGV[10] the version
// before the event's.
var applyScript = guarded(
	`if (redis.call('HGET', KEYS[5], ARGV[9]) or '0') ~= ARGV[10] then return {'overtaken', ''} end`,
	`redis.call('HINCRBY', KEYS[5], ARGV[9], 1)`,
	`redis.call('HSET', KEYS[5], ARGV[9], ARGV[10])`,
	`local version = redis.call('HGET', KEYS[5], ARGV[9])
if redis.call('HDEL', KEYS[6], version) == 1 then redis.call('ZREM', KEYS[7], KEYS[6] .. ' ' .. version) end`)

// KEYS from 4 on are versionKeys. ARGV from 7 on: key, the version last seen,
// version, record. It returns any record that is parked there already.
var parkScript = redis.NewScript(luaFence + `
if (redis.call('HGET', KEYS[4], ARGV[7]) or '0') ~= ARGV[8] then return {'overtaken', ''} end
store()
redis.call('ZADD', KEYS[6], 'NX', now, KEYS[5] .. ' ' .. ARGV[9])
if redis.call('HSETNX', KEYS[5], ARGV[9], ARGV[10]) == 1 then return {'done', ''} end
return {'done', redis.call('HGET', KEYS[5], ARGV[9])}`)

// KEYS: versionKeys.
var (
	// ARGV: key, the version last seen, version.
	seedScript = redis.NewScript(`
if (redis.call('HGET', KEYS[1], ARGV[1]) or '0') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
for _, parked in ipairs(redis.call('HKEYS', KEYS[2])) do
	if #parked < #ARGV[3] or (#parked == #ARGV[3] and parked <= ARGV[3]) then
		redis.call('HDEL', KEYS[2], parked)
		redis.call('ZREM', KEYS[3], KEYS[2] .. ' ' .. parked)
	end
end
return 1`)
	// ARGV: version.
	unparkScript = redis.NewScript(`
redis.call('HDEL', KEYS[2], ARGV[1])
return redis.call('ZREM', KEYS[3], KEYS[2] .. ' ' .. ARGV[1])`)
)

func (s *Store) versionKeys(key []byte) []string {
	return []string{s.key(s.Scoped("versions")), s.key(fmt.Sprintf("parked:%x", s.Hash(key))), s.parkedIndex()}
}

func (s *Store) current(ctx context.Context, key []byte) (int64, error) {
	version, err := s.pipeliner.do(ctx, "hget", s.key(s.Scoped("versions")), string(key)).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return version, err
}

// Apply runs effect's commands if version is the next of the record's key. It
// skips an older one, and parks one that is early.
func (s *Store) Apply(ctx context.Context, a *consumer.Attempt, version int64, effect Effect) error {
	key := a.Key()
	// A script does nothing if the key's version has changed since it was read. The loop
	// then reads it again.
	for done := false; !done; {
		current, err := s.current(ctx, key)
		switch {
		case err != nil:
			return consumer.Outage(fmt.Errorf("checking the version: %w", err))
		case version <= current:
			return s.repeatVersion(ctx, a, version)
		case version == current+1:
			event := fmt.Sprintf("%x:%d", s.Hash(key), version)
			done, err = s.apply(ctx, a, s.Version(a, version), effect, guard{applyScript, event, s.versionKeys(key), [2]any{key, current}})
		default:
			done, err = s.park(ctx, a, version, current)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) repeatVersion(ctx context.Context, a *consumer.Attempt, version int64) error {
	entry := s.Version(a, version)
	stored, err := s.Find(ctx, entry.ID)
	if err != nil {
		return consumer.Outage(fmt.Errorf("checking the version: %w", err))
	}
	if stored == nil { // its entry has expired, or it was seeded
		return s.Repeat(a, entry, dedupe.Stored{})
	}
	s.Ledger.Fence(a).Found(entry, *stored)
	return s.Repeat(a, entry, *stored)
}

func (s *Store) park(ctx context.Context, a *consumer.Attempt, version, current int64) (parked bool, err error) {
	record, err := dedupe.Pack(a)
	if err != nil {
		return false, err
	}
	key, entry, fence := a.Key(), s.ParkedVersion(a, version), s.Ledger.Fence(a)
	keys, args := s.fencedCall(entry, fence)
	answer, err := parkScript.Run(ctx, s.Client, append(keys, s.versionKeys(key)...), append(args, key, current, version, record)...).StringSlice()
	switch {
	case err != nil:
		return false, consumer.Outage(fmt.Errorf("parking the record: %w", err))
	case answer[0] == "overtaken":
		return false, nil
	case answer[0] == "fenced":
		return false, fence.Failed()
	case answer[1] != "":
		if err := s.ComparePark(ctx, a, []byte(answer[1])); err != nil {
			return false, err
		}
	}
	fence.Passed(entry)
	a.Outcome = dedupe.Parked
	s.Log.Warn("record parked", consumer.Describe(a.Record), "version", version, "waiting_for", current+1)
	return true, nil
}

// Seed records a key's versions up to the given one as already applied. It never lowers
// a key's version.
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
	return unparkScript.Run(ctx, s.Client, s.versionKeys(key), version).Err()
}
