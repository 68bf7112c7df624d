package redisstore

import (
	"context"
	"encoding/hex"
	"fmt"

	"github.com/kgen/kgen/engine/consumer"
)

var onceScript = guarded(`if redis.call('ZSCORE', KEYS[2], ARGV[1]) then return {'overtaken', ''} end`, ``, ``, ``)

// Once runs effect's commands together with storing the record's id, unless the
// id is stored already. Nil means that they have run, now or before.
func (s *Store) Once(ctx context.Context, a *consumer.Attempt, effect Effect) error {
	entry, err := s.Identify(ctx, s, a)
	if err != nil {
		return err
	}
	for {
		// The script decides; this only spares the handler a known repeat.
		stored, err := s.Find(ctx, entry.ID)
		if err != nil {
			return consumer.Outage(fmt.Errorf("looking the id up: %w", err))
		}
		if stored != nil {
			s.Ledger.Fence(a).Found(entry, *stored)
			return s.Repeat(a, entry, *stored)
		}
		if applied, err := s.apply(ctx, a, entry, effect, guard{script: onceScript, event: hex.EncodeToString(entry.ID[:])}); err != nil || applied {
			return err
		}
	}
}
