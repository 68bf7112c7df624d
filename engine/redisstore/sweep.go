package redisstore

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// KEYS: idKeys. ARGV: the newest time to remove, then the ids. One that has been
// stored again since it was chosen stays.
var sweepScript = redis.NewScript(`
for i = 2, #ARGV do
	local at = redis.call('ZSCORE', KEYS[1], ARGV[i])
	if at and tonumber(at) <= tonumber(ARGV[1]) then
		redis.call('ZREM', KEYS[1], ARGV[i])
		redis.call('HDEL', KEYS[2], ARGV[i])
	end
end
return 0`)

// Sweep removes the ids that are older than age, and whose records come before the
// commit of their partition. Any other record will be read again, however long the
// service was down, so its id must stay.
func (s *Store) Sweep(ctx context.Context, age time.Duration, commits []consumer.Position) error {
	now, err := s.Client.Time(ctx).Result()
	if err != nil {
		return err
	}
	keys, before := s.idKeys(), now.Add(-age).UnixMilli()
	for kept := int64(0); ; {
		oldest, err := s.Client.ZRangeWithScores(ctx, keys[0], kept, kept+dedupe.SweepBatch-1).Result()
		var ids []string
		for _, id := range oldest {
			if id.Score <= float64(before) {
				ids = append(ids, id.Member.(string))
			}
		}
		if err != nil || len(ids) == 0 {
			return err
		}
		entries, err := s.Client.HMGet(ctx, keys[1], ids...).Result()
		if err != nil {
			return err
		}
		args := []any{before}
		for i, id := range ids {
			value, _ := entries[i].(string)
			if at, _, ok := unpack(value); !ok || slices.ContainsFunc(commits, at.isCoveredBy) {
				args = append(args, id)
			} else {
				kept++
			}
		}
		if err := sweepScript.Run(ctx, s.Client, keys, args...).Err(); err != nil || len(ids) < dedupe.SweepBatch {
			return err
		}
	}
}

func (at place) isCoveredBy(commit consumer.Position) bool {
	return at.Partition == commit.Partition && at.Offset < commit.Offset && at.Topic == topicSum(commit.Topic)
}
