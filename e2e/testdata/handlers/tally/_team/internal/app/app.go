// Package app is an at-least-once service that writes to Redis on its own connection, as
// that guarantee allows. MISTAKE puts one mistake into it.
package app

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/tally/internal/kafka"
)

var mistake = os.Getenv("MISTAKE")

type App struct {
	redis *redis.Client

	mu       sync.Mutex
	buffered []Transfer
}

type Transfer struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
}

func Configure(*kafka.Config) error { return nil }

func New(context.Context, *slog.Logger) (*App, error) {
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		return nil, err
	}
	return &App{redis: redis.NewClient(options)}, nil
}

func (a *App) Close() error {
	for _, t := range a.buffered {
		a.redis.IncrBy(context.Background(), "total:"+t.Account, t.Amount)
	}
	return a.redis.Close()
}

func (*App) Run(ctx context.Context, _ *kafka.Service) error {
	<-ctx.Done()
	return nil
}

func Decode(r kafka.Record) (t Transfer, err error) {
	err = json.Unmarshal(r.Value, &t)
	return t, err
}

func (a *App) Handle(ctx context.Context, msg kafka.Message[Transfer]) ([]kafka.Event, error) {
	t, outputs := msg.Value, []kafka.Event{{Key: msg.Key, Value: []byte(msg.Value.Account)}}
	switch mistake {
	case "buffer":
		a.mu.Lock()
		defer a.mu.Unlock()
		a.buffered = append(a.buffered, t)
		return outputs, nil
	case "goroutine": // it is quick and idempotent, so only a kill that is placed can show it
		go a.redis.HSet(context.WithoutCancel(ctx), "last", t.Account, t.Amount)
		return outputs, nil
	case "marks done first":
		if isNew, err := a.redis.SetNX(ctx, "done:"+msg.ID, 1, 0).Result(); !isNew {
			return nil, err
		}
		return outputs, nil
	}
	_, err := a.redis.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.IncrBy(ctx, "total:"+t.Account, t.Amount)
		p.Set(ctx, "busy:"+t.Account, 1, 100*time.Millisecond)
		p.Set(ctx, "session:"+rand.Text(), time.Now().UnixMilli(), time.Hour)
		return nil
	})
	return outputs, err
}
