// Package app is a correct service with much that differs between runs. MISTAKE puts one
// mistake into it.
package app

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/bank/internal/kafka"
)

var mistake = os.Getenv("MISTAKE")

type App struct {
	own *sql.DB

	mu       sync.Mutex
	balances map[string]int64
	seen     map[string]bool
}

type Transfer struct {
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
}

type tellerKey struct{}

// Configure names servers that verify must not use, and adds middleware that it must.
func Configure(cfg *kafka.Config) error {
	cfg.DatabaseURL, cfg.Topic, cfg.Group = os.Getenv("REAL_DATABASE_URL"), "real-transfers", "real-bank"
	cfg.Middleware = []kafka.Middleware{func(ctx context.Context, _ kafka.Call, next func(context.Context) error) error {
		return next(context.WithValue(ctx, tellerKey{}, "teller"))
	}}
	return nil
}

func New(ctx context.Context, _ *slog.Logger) (*App, error) {
	cfg, err := kafka.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	own, err := kafka.OpenDB(ctx, cfg)
	return &App{own: own, balances: map[string]int64{}, seen: map[string]bool{}}, err
}

func (a *App) Close() error { return a.own.Close() }

func (*App) Run(ctx context.Context, _ *kafka.Service) error {
	<-ctx.Done()
	return nil
}

func Migrate(ctx context.Context, tx kafka.Tx) error {
	_, err := tx.ExecContext(ctx, `
		CREATE TABLE public.bank_balances (account text PRIMARY KEY, balance bigint NOT NULL, changed timestamptz NOT NULL);
		CREATE SCHEMA books;
		CREATE TABLE books.entries (
			number serial PRIMARY KEY, account text NOT NULL, amount bigint NOT NULL, details jsonb NOT NULL,
			minute timestamptz NOT NULL DEFAULT date_trunc('minute', now()), day date NOT NULL DEFAULT current_date);
		CREATE TABLE "Notices" (entry integer, text text NOT NULL)`)
	return err
}

func Decode(r kafka.Record) (t Transfer, err error) {
	err = json.Unmarshal(r.Value, &t)
	return t, err
}

func (a *App) Handle(ctx context.Context, tx kafka.Tx, msg kafka.Message[Transfer]) ([]kafka.Event, error) {
	t := msg.Value
	if t.Account == "" || ctx.Value(tellerKey{}) == nil || msg.Topic != "transfers" {
		return nil, kafka.Permanent(errors.New("the transfer has no account, or no teller"))
	}
	if mistake == "remembers ids" && a.remember(msg.ID) || mistake == "skips a retry" && msg.Attempt > 1 {
		return nil, nil
	}
	if mistake == "random amount" {
		t.Amount += mathrand.Int64N(1000)
	}
	balance, err := a.credit(ctx, tx, t)
	switch {
	case err != nil && mistake == "drops an error":
		return nil, nil
	case err != nil && mistake == "every error is permanent":
		return nil, kafka.Permanent(err)
	case err != nil:
		return nil, err
	}

	// A goroutine that the handler waits for is no mistake.
	described := make(chan []byte)
	go describe(described, msg.Offset, "a", "b")
	var entry int64
	err = tx.QueryRowContext(ctx, `INSERT INTO books.entries (account, amount, details) VALUES ($1, $2, $3) RETURNING number`,
		t.Account, t.Amount, string(<-described)).Scan(&entry)
	if err == nil {
		err = a.notify(ctx, tx, entry, fmt.Sprintf("entry %06d of %d at %s", entry, t.Amount, time.Now().Format(time.TimeOnly)))
	}

	receipt := kafka.Event{Key: msg.Key, Value: fmt.Appendf(nil, `{"entry":%d,"balance":%d,"at":%d}`, entry, balance, time.Now().Unix())}
	switch mistake {
	case "random id":
		receipt.ID = uuid.NewString()
	case "clock in a key":
		receipt.Key = fmt.Append(nil, t.Account, time.Now().UnixNano())
	}
	return []kafka.Event{receipt}, err
}

func describe(to chan<- []byte, offset int64, tags ...string) {
	to <- fmt.Appendf(nil, `{"offset":%d,"code":%q,"steps":[{"tag":%q,"trace":%q,"at":%q}]}`,
		offset, rand.Text()[:10], tags[1], uuid.NewString(), time.Now().Format(time.RFC3339))
}

func (a *App) remember(id string) (seen bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen, a.seen[id] = a.seen[id], true
	return seen
}

func (a *App) credit(ctx context.Context, tx kafka.Tx, t Transfer) (balance int64, err error) {
	query := tx.QueryRowContext
	if mistake == "own connection" {
		query = a.own.QueryRowContext
	}
	err = query(ctx, `
		INSERT INTO public.bank_balances AS b VALUES ($1, $2, now())
		ON CONFLICT (account) DO UPDATE SET balance = b.balance + $2, changed = now() RETURNING balance`, t.Account, t.Amount).Scan(&balance)
	if mistake == "cache" {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.balances[t.Account] += t.Amount
		balance = a.balances[t.Account]
	}
	return balance, err
}

func (a *App) notify(ctx context.Context, tx kafka.Tx, entry int64, text string) error {
	const insert = `INSERT INTO "Notices" VALUES ($1, $2)`
	if mistake == "goroutine" {
		go func() { _, _ = a.own.ExecContext(context.WithoutCancel(ctx), insert, entry, text) }()
		return nil
	}
	_, err := tx.ExecContext(ctx, insert, entry, text)
	return err
}
