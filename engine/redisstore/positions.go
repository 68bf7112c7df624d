package redisstore

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// positionsKey names a hash from each partition to its position: the owner, serial,
// offset, topic id and the commit's metadata, separated by spaces.
func (s *Store) positionsKey(topic string) string { return s.key2("positions:" + topic) }

// luaPosition returns a position's owner and serial, and the fields after its offset.
const luaPosition = `local function position(key, partition)
	local owner, serial, rest = string.match(redis.call('HGET', key, partition) or '', '^(%S+) (%d+) %S+ (.*)$')
	return owner or '', tonumber(serial or '0'), rest
end
`

// KEYS: positions.
var (
	// ARGV: partition, the old owner and serial, the new value. The client may
	// send a script twice.
	replaceScript = redis.NewScript(luaPosition + `
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[4] then return 1 end
local owner, serial = position(KEYS[1], ARGV[1])
if owner ~= ARGV[2] or serial ~= tonumber(ARGV[3]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[4])
return 1`)
	// ARGV: the new serial, then each partition, its owner, its known serial and its offset.
	advanceScript = redis.NewScript(luaPosition + `
for i = 2, #ARGV, 4 do
	local owner, serial, rest = position(KEYS[1], ARGV[i])
	if owner ~= ARGV[i + 1] or serial < tonumber(ARGV[i + 2]) or serial > tonumber(ARGV[1]) then return 0 end
	redis.call('HSET', KEYS[1], ARGV[i], owner .. ' ' .. ARGV[1] .. ' ' .. ARGV[i + 3] .. ' ' .. rest)
end
return 1`)
)

// Positions implements dedupe.LedgerStore.
func (s *Store) Positions(ctx context.Context, topic string) (map[int32]consumer.Saved, error) {
	ctx, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
	defer cancel()
	fields, err := s.Client.HGetAll(ctx, s.positionsKey(topic)).Result()
	if err != nil {
		return nil, fatalIfEvicting(err)
	}
	positions := make(map[int32]consumer.Saved, len(fields))
	for field, value := range fields {
		var (
			partition int32
			topicID   []byte
			at        consumer.Saved
		)
		words := strings.SplitN(field+" "+value, " ", 6)
		if _, err := fmt.Sscanf(field+" "+value, "%d %s %d %d %x", &partition, &at.Owner, &at.Serial, &at.Offset, &topicID); err != nil || len(words) < 6 {
			return nil, fmt.Errorf("field %q of %s is not a position: delete it", field, s.positionsKey(topic))
		}
		copy(at.TopicID[:], topicID)
		at.Metadata = words[5]
		positions[partition] = at
	}
	return positions, nil
}

// Replace implements dedupe.LedgerStore.
func (s *Store) Replace(ctx context.Context, topic string, partition int32, old, next consumer.Saved) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
	defer cancel()
	value := strings.Join([]string{
		next.Owner, strconv.FormatInt(next.Serial, 10), strconv.FormatInt(next.Offset, 10), hex.EncodeToString(next.TopicID[:]), next.Metadata,
	}, " ")
	return replaceScript.Run(ctx, s.Client, []string{s.positionsKey(topic)}, partition, old.Owner, old.Serial, value).Bool()
}

// Advance implements dedupe.LedgerStore.
func (s *Store) Advance(ctx context.Context, topic string, serial int64, moves []dedupe.Move) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
	defer cancel()
	args := []any{serial}
	for _, m := range moves {
		args = append(args, m.Partition, m.Owner, m.Known, m.Offset)
	}
	return advanceScript.Run(ctx, s.Client, []string{s.positionsKey(topic)}, args...).Bool()
}

// groupKey cannot be mistaken for a group's key: no group has an @ in its name.
func groupKey(service, topic string) string { return "kgen:2:@" + service + ":" + topic }

// ServedGroup implements dedupe.GroupStore.
func (s *Store) ServedGroup(ctx context.Context, service, topic string) (string, error) {
	group, err := s.Client.Get(ctx, groupKey(service, topic)).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return group, fatalIfEvicting(err)
}

// ServeGroup implements dedupe.GroupStore.
func (s *Store) ServeGroup(ctx context.Context, service, topic string, replace bool) error {
	if replace {
		return s.Client.Set(ctx, groupKey(service, topic), s.Group, 0).Err()
	}
	return s.Client.SetNX(ctx, groupKey(service, topic), s.Group, 0).Err()
}

// GroupsWithoutPositions implements dedupe.GroupStore. Format 1 does not say which topic
// an id came from.
func (s *Store) GroupsWithoutPositions(ctx context.Context, _ string) ([]string, error) {
	if s.Scope != "" {
		return nil, nil // format 1 had no scopes
	}
	withIDs, withPositions := make(map[string]bool), make(map[string]bool)
	err := s.scan(ctx, "kgen:[12]:*", func(key string) error {
		switch group, name := groupOf(key); {
		case strings.HasPrefix(name, "positions:"):
			withPositions[group] = true
		// This group's own versions do not count. They may have come from Seed, and they stop
		// repeats wherever the group starts reading.
		case name == "handled", name == "versions" && group != s.Group:
			withIDs[group] = true
		}
		return nil
	})
	maps.DeleteFunc(withIDs, func(group string, _ bool) bool { return withPositions[group] })
	return slices.Sorted(maps.Keys(withIDs)), err
}
