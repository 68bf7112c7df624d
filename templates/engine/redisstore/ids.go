package redisstore

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
)

// KEYS[2] is the handled set, and ARGV[3] the id.
var onceScript = guarded(
	`if redis.call('ZSCORE', KEYS[2], ARGV[3]) then return {'done', ''} end`,
	luaNow+`redis.call('ZADD', KEYS[2], now, ARGV[3])`,
	`redis.call('ZREM', KEYS[2], ARGV[3])`, ``)

// Once runs effect's commands together with storing the record's id, unless the
// id is stored already. Nil means that they have run, now or before.
func (s *Store) Once(ctx context.Context, a *consumer.Attempt, effect Effect) error {
	id, err := dedupe.ID(s.group, a)
	if err != nil {
		return err
	}
	// The script decides; this only spares the handler a known repeat.
	switch err := s.Client.ZScore(ctx, s.handled(), string(id[:])).Err(); {
	case err == nil:
		dedupe.Skip(s.log, a)
		return nil
	case !errors.Is(err, redis.Nil):
		return consumer.Outage(fmt.Errorf("looking the id up: %w", err))
	}
	return s.apply(ctx, a, effect, onceScript, hex.EncodeToString(id[:]), []string{s.handled()}, id[:], "")
}
