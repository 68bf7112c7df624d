// Package rediscredit is the demo's handler for a service whose effects are in
// Redis, and the way to count them.
package rediscredit

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/rig"
)

// key names a list and not a set, so that a deposit that is applied twice shows.
const key = "credits"

// Handler returns w.Handle that first queues a credit of the deposit.
func Handler(w rig.Worker) func(context.Context, *redisstore.Commands, rig.Message) error {
	return func(ctx context.Context, cmds *redisstore.Commands, msg rig.Message) error {
		cmds.Queue("RPUSH", key, msg.ID)
		return w.Handle(ctx, msg)
	}
}

// Credits counts the credits that reached Redis.
func Credits() rig.Effects { return rig.Effects{Where: "in the store", List: list} }

func list(ctx context.Context, a rig.Aftermath) ([]string, error) {
	options, err := redis.ParseURL(a.Config.RedisURL)
	if err != nil {
		return nil, err
	}
	store := redis.NewClient(options)
	defer store.Close()
	return store.LRange(ctx, key, 0, -1).Result()
}
