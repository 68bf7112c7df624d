package redisstore

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/dedupe"
)

// parkedIndex is a sorted set of the parked records, scored by when they were
// parked. A member is the record's key in Redis, a space, and its version.
func (s *Store) parkedIndex() string { return s.key2("parked") }

// IndexParked adds the records that were parked in format 1 to the index, once.
func (s *Store) IndexParked(ctx context.Context) error {
	done := s.key2("parked-indexed")
	if n, err := s.Client.Exists(ctx, done).Result(); err != nil || n > 0 {
		return err
	}
	err := s.scan(ctx, s.key("parked:*"), func(key string) error {
		versions, err := s.Client.HKeys(ctx, key).Result()
		for _, version := range versions {
			err = errors.Join(err, s.Client.ZAddNX(ctx, s.parkedIndex(), redis.Z{Score: float64(time.Now().UnixMilli()), Member: key + " " + version}).Err())
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.Client.Set(ctx, done, 1, 0).Err()
}

// ParkedDepth counts the group's parked records, and gives the age of the oldest.
func (s *Store) ParkedDepth(ctx context.Context) dedupe.ParkedDepth {
	d, err := s.parkedDepth(ctx)
	if err != nil {
		d.Error = err.Error()
	}
	return d
}

// KEYS: the index, a key's parked records. ARGV: the member, the version. It
// drops a member whose record someone else has removed, and otherwise returns
// how many there are, and this one's age.
var depthScript = redis.NewScript(luaNow + `
if redis.call('HEXISTS', KEYS[2], ARGV[2]) == 0 then
	redis.call('ZREM', KEYS[1], ARGV[1])
	return {}
end
return {redis.call('ZCARD', KEYS[1]), now - (redis.call('ZSCORE', KEYS[1], ARGV[1]) or now)}`)

func (s *Store) parkedDepth(ctx context.Context) (dedupe.ParkedDepth, error) {
	for {
		oldest, err := s.Client.ZRange(ctx, s.parkedIndex(), 0, 0).Result()
		if err != nil || len(oldest) == 0 {
			return dedupe.ParkedDepth{}, err
		}
		key, version, _ := strings.Cut(oldest[0], " ")
		answer, err := depthScript.Run(ctx, s.Client, []string{s.parkedIndex(), key}, oldest[0], version).Int64Slice()
		if err != nil {
			return dedupe.ParkedDepth{}, err
		}
		if len(answer) == 2 {
			return dedupe.ParkedDepth{Records: answer[0], Oldest: float64(max(0, answer[1])) / 1000}, nil
		}
	}
}
