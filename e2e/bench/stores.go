package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/e2e/bench/report"
)

// creditPostgres is valid if, after a drain, every balance is right.
func creditPostgres(ctx context.Context, t *trial) (report.Sample, error) {
	return t.inNewDatabase(ctx, func(db *pgx.Conn) (report.Sample, error) {
		sample, err := drain(ctx, t)
		if err != nil {
			return sample, err
		}
		var (
			account  string
			balance  int64
			balances = map[string]int64{}
		)
		rows, err := db.Query(ctx, "SELECT account, balance FROM balances")
		if err != nil {
			return sample, err
		}
		if _, err := pgx.ForEachRow(rows, []any{&account, &balance}, func() error {
			balances[account] = balance
			return nil
		}); err != nil {
			return sample, err
		}
		return sample, t.checkBalances(balances)
	})
}

// inNewDatabase gives the trial a database of its own, and play a connection to it.
func (t *trial) inNewDatabase(ctx context.Context, play func(*pgx.Conn) (report.Sample, error)) (_ report.Sample, err error) {
	address, err := url.Parse(t.postgres.URL)
	if err != nil {
		return report.Sample{}, err
	}
	address.Path = "/" + t.job.Group
	t.job.Database = address.String()

	server, err := pgx.Connect(ctx, t.postgres.URL)
	if err != nil {
		return report.Sample{}, err
	}
	defer server.Close(ctx)
	name := pgx.Identifier{t.job.Group}.Sanitize()
	if _, err := server.Exec(ctx, "CREATE DATABASE "+name); err != nil {
		return report.Sample{}, err
	}
	defer func() {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		_, dropErr := server.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
		err = errors.Join(err, dropErr)
	}()

	db, err := pgx.Connect(ctx, t.job.Database)
	if err != nil {
		return report.Sample{}, err
	}
	defer db.Close(ctx)
	return play(db)
}

// creditRedis is valid if, after a drain, every balance is right.
func creditRedis(ctx context.Context, t *trial) (_ report.Sample, err error) {
	const hash = "balances" // the starter's
	t.job.Database = t.redis.URL
	options, err := redis.ParseURL(t.redis.URL)
	if err != nil {
		return report.Sample{}, err
	}
	db := redis.NewClient(options)
	defer db.Close()
	if exists, err := db.Exists(ctx, hash).Result(); err != nil {
		return report.Sample{}, err
	} else if exists > 0 {
		return report.Sample{}, fmt.Errorf("the key %q is in Redis already: delete it, or use another database", hash)
	}
	defer func() {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		keys, listErr := db.Keys(ctx, "*:"+t.job.Group+":*").Result()
		groups, groupsErr := db.Keys(ctx, "kgen:2:@*:"+t.job.Topic).Result()
		err = errors.Join(err, listErr, groupsErr, db.Del(ctx, slices.Concat(keys, groups, []string{hash})...).Err())
	}()

	sample, err := drain(ctx, t)
	if err != nil {
		return sample, err
	}
	fields, err := db.HGetAll(ctx, hash).Result()
	if err != nil {
		return sample, err
	}
	balances := map[string]int64{}
	for account, text := range fields {
		if balances[account], err = strconv.ParseInt(text, 10, 64); err != nil {
			return sample, err
		}
	}
	return sample, t.checkBalances(balances)
}

// checkBalances takes each deposit out of balances, which must leave nothing.
func (t *trial) checkBalances(balances map[string]int64) error {
	for n := range int64(t.job.Records) {
		d := t.job.Deposit(n + 1)
		balances[d.Account] -= d.Amount
	}
	for account, excess := range balances {
		if excess != 0 {
			return fmt.Errorf("the balance of %s is off by %+d", account, excess)
		}
	}
	return nil
}
