package redisstore

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/templates/engine/dedupe"
)

// handled is the sorted set of finished ids, scored by when they finished.
func (s *Store) handled() string { return s.key("handled") }

// luaNow sets now to the server's clock, in Unix milliseconds.
const luaNow = `local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
`

// KEYS: handled. ARGV: age, limit.
var sweepScript = redis.NewScript(luaNow + `
local old = math.min(redis.call('ZCOUNT', KEYS[1], '-inf', now - ARGV[1]), tonumber(ARGV[2]))
if old > 0 then redis.call('ZREMRANGEBYRANK', KEYS[1], 0, old - 1) end
return old`)

// Sweep removes the ids that are older than age.
func (s *Store) Sweep(ctx context.Context, age time.Duration) error {
	for {
		removed, err := sweepScript.Run(ctx, s.Client, []string{s.handled()}, age.Milliseconds(), dedupe.SweepBatch).Int()
		if err != nil || removed < dedupe.SweepBatch {
			return err
		}
	}
}
