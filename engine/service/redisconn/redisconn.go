// Package redisconn gives a service's store or spool its connection to Redis.
package redisconn

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/redisdb"
	"github.com/kgen/kgen/engine/service"
)

const urlVariable = "REDIS_URL"

// Variables returns the environment variables that say how to connect.
func Variables() []service.Variable {
	return []service.Variable{{
		Name:  urlVariable,
		Read:  func(r *env.Reader, cfg *service.Config, name string) { env.Secret(r, &cfg.RedisURL, name) },
		Check: func(cfg service.Config) error { return redisdb.CheckURL(cfg.RedisURL) },
	}}
}

// Open connects to Config.RedisURL. The argument expiring says whether the caller has
// keys with a time to live. The caller closes the client.
func Open(ctx context.Context, h *service.Host, expiring bool) (*redis.Client, error) {
	return redisdb.Open(ctx, redisdb.Config{URL: h.Config.RedisURL, Variable: h.Client().Var(urlVariable), Expiring: expiring, Log: h.Config.Log})
}
