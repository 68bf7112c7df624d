package redisstore

import (
	"context"
	"encoding/hex"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/dedupe"
)

// eachLease returns a script that runs body for each claim, and returns the numbers, from
// 1, that body has put in the list lacking.
//
// KEYS: idKeys, then each lease. ARGV: owner, length, then each id and its entry.
func eachLease(body string) *redis.Script {
	return redis.NewScript(luaNow + `
local owner, length, lacking = ARGV[1], ARGV[2], {}
for n = 1, #KEYS - 2 do
	local lease, id, entry = KEYS[n + 2], ARGV[2 * n + 1], ARGV[2 * n + 2]
	` + body + `
end
return lacking`)
}

var (
	claimAllScript = eachLease(`if redis.call('ZSCORE', KEYS[1], id) or
	not (redis.call('SET', lease, owner, 'NX', 'PX', length) or redis.call('GET', lease) == owner) then lacking[#lacking + 1] = n end`)
	renewAllScript   = eachLease(`if redis.call('GET', lease) == owner then redis.call('PEXPIRE', lease, length) else lacking[#lacking + 1] = n end`)
	releaseAllScript = eachLease(`if redis.call('GET', lease) == owner then redis.call('DEL', lease) end`)
	markAllScript    = eachLease(`redis.call('ZADD', KEYS[1], now, id)
	redis.call('HSET', KEYS[2], id, entry)
	redis.call('DEL', lease)`)
)

// ClaimAll implements dedupe.BatchLeases.
func (s *Store) ClaimAll(ctx context.Context, c dedupe.Claims) (refused []dedupe.Hash, err error) {
	return s.leaseAll(ctx, claimAllScript, c)
}

// RenewAll implements dedupe.BatchLeases.
func (s *Store) RenewAll(ctx context.Context, c dedupe.Claims) (bool, error) {
	lost, err := s.leaseAll(ctx, renewAllScript, c)
	return err == nil && len(lost) == 0, err
}

// ReleaseAll implements dedupe.BatchLeases.
func (s *Store) ReleaseAll(ctx context.Context, c dedupe.Claims) error {
	_, err := s.leaseAll(ctx, releaseAllScript, c)
	return err
}

// MarkAll implements dedupe.BatchLeases.
func (s *Store) MarkAll(ctx context.Context, c dedupe.Claims) error {
	_, err := s.leaseAll(ctx, markAllScript, c)
	return err
}

func (s *Store) leaseAll(ctx context.Context, script *redis.Script, c dedupe.Claims) (lacking []dedupe.Hash, err error) {
	keys, args := s.idKeys(), []any{c.Owner, c.Length.Milliseconds()}
	for _, item := range c.Items {
		keys, args = append(keys, s.leaseKey(item.ID)), append(args, item.ID[:], pack(item.Entry))
	}
	numbers, err := script.Run(ctx, s.Client, keys, args...).Int64Slice()
	for _, n := range numbers {
		lacking = append(lacking, c.Items[n-1].ID)
	}
	return lacking, err
}

func (s *Store) leaseKey(id dedupe.Hash) string { return s.key("lease:" + hex.EncodeToString(id[:])) }
