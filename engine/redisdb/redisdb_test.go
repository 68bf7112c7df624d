package redisdb_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/kgen/kgen/engine/redisdb"
)

func TestPipelineThatIsCancelledDuringTheHandshakeIsNotSent(t *testing.T) {
	for name, info := range map[string]func(*server.Peer){
		"INFO is allowed":   func(p *server.Peer) { p.WriteBulk("maxmemory_policy:noeviction\r\n") },
		"INFO is forbidden": func(p *server.Peer) { p.WriteError("NOPERM no permission") },
	} {
		t.Run(name, func(t *testing.T) {
			redis := miniredis.RunT(t)
			db, err := redisdb.Open(t.Context(), redisdb.Config{URL: "redis://" + redis.Addr(), Log: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			only := db.Conn() // so that the pipeline needs a new connection
			defer only.Close()
			if err := only.Ping(t.Context()).Err(); err != nil {
				t.Fatal(err)
			}

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			redis.Server().SetPreHook(func(p *server.Peer, command string, _ ...string) bool {
				if command == "INFO" {
					cancel()
					info(p)
				}
				return command == "INFO"
			})
			pipeline := db.Pipeline()
			set := pipeline.Set(ctx, "late", 1, 0)
			_, _ = pipeline.Exec(ctx) // set has the error
			if !errors.Is(set.Err(), context.Canceled) || redis.Exists("late") {
				t.Errorf("the command ended with %v, and Redis has the keys %q", set.Err(), redis.Keys())
			}
		})
	}
}
