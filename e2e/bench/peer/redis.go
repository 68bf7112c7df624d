package main

import (
	"context"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/bench/work"
)

var creditOnce = redis.NewScript(`
	if redis.call('SET', KEYS[1], '', 'NX') then
		redis.call('HINCRBY', KEYS[2], ARGV[1], ARGV[2])
	end
	return 1`)

// redisScript applies each deposit exactly once, with a call of a script. Each partition
// has a goroutine, and the pool a connection for each.
func redisScript(ctx context.Context, m *work.Meter) {
	options, err := redis.ParseURL(m.Database)
	work.Must(err)
	db := redis.NewClient(options)
	prefix := "handled:" + m.Group + ":"
	byPartition(ctx, m, 1, func() func([]*kgo.Record) {
		return func(records []*kgo.Record) {
			d := decode(records[0].Value)
			work.Must(creditOnce.Run(ctx, db, []string{prefix + idOf(records[0]), "balances"}, d.Account, d.Amount).Err())
			m.Count(d.Amount)
		}
	})
}
