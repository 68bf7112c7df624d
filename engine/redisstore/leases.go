package redisstore

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/dedupe"
)

// All of these take KEYS: idKeys, lease; and ARGV: id, owner, length, entry.
var (
	// The client may send a script twice, so a claim is granted if its owner already holds
	// the lease.
	claimScript = redis.NewScript(`
if redis.call('ZSCORE', KEYS[1], ARGV[1]) then return 2 end
if redis.call('SET', KEYS[3], ARGV[2], 'NX', 'PX', ARGV[3]) or redis.call('GET', KEYS[3]) == ARGV[2] then return 0 end
return 1`)
	renewScript = redis.NewScript(`
if redis.call('GET', KEYS[3]) ~= ARGV[2] then return 0 end
return redis.call('PEXPIRE', KEYS[3], ARGV[3])`)
	releaseScript = redis.NewScript(`
if redis.call('GET', KEYS[3]) ~= ARGV[2] then return 0 end
return redis.call('DEL', KEYS[3])`)
	markScript = redis.NewScript(luaNow + `
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[4])
return redis.call('DEL', KEYS[3])`)
)

// Claim implements dedupe.Leases.
func (s *Store) Claim(ctx context.Context, c dedupe.Claim) (dedupe.State, error) {
	answer, err := s.lease(ctx, claimScript, c)
	return [...]dedupe.State{dedupe.Granted, dedupe.Held, dedupe.Done}[answer], err
}

// Renew implements dedupe.Leases.
func (s *Store) Renew(ctx context.Context, c dedupe.Claim) (bool, error) {
	renewed, err := s.lease(ctx, renewScript, c)
	return renewed == 1, err
}

// Release implements dedupe.Leases.
func (s *Store) Release(ctx context.Context, c dedupe.Claim) error {
	_, err := s.lease(ctx, releaseScript, c)
	return err
}

// Mark implements dedupe.Leases.
func (s *Store) Mark(ctx context.Context, c dedupe.Claim) error {
	_, err := s.lease(ctx, markScript, c)
	return err
}

func (s *Store) lease(ctx context.Context, script *redis.Script, c dedupe.Claim) (int, error) {
	keys := append(s.idKeys(), s.leaseKey(c.ID))
	return script.Run(ctx, s.Client, keys, c.ID[:], c.Owner, c.Length.Milliseconds(), pack(c.Entry)).Int()
}
