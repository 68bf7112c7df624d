package main

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/bench/work"
)

const schema = `
	CREATE TABLE handled (id text PRIMARY KEY);
	CREATE TABLE balances (account text PRIMARY KEY, balance bigint NOT NULL)`

// bulkRecords is the most that postgresBulk puts in a transaction.
const bulkRecords = 1000

func connect(ctx context.Context, m *work.Meter) *pgx.Conn {
	conn, err := pgx.Connect(ctx, m.Database)
	work.Must(err)
	return conn
}

// inTransactions has apply store each partition's records, up to size of them in a
// transaction. Each partition has a goroutine and a connection.
func inTransactions(ctx context.Context, m *work.Meter, size int, apply func(tx pgx.Tx, ids []string, deposits []work.Deposit) error) {
	_, err := connect(ctx, m).Exec(ctx, schema)
	work.Must(err)
	byPartition(ctx, m, size, func() func([]*kgo.Record) {
		conn := connect(ctx, m)
		return func(records []*kgo.Record) {
			ids, deposits := make([]string, len(records)), make([]work.Deposit, len(records))
			for i, r := range records {
				ids[i], deposits[i] = idOf(r), decode(r.Value)
			}
			work.Must(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return apply(tx, ids, deposits) }))
			for _, d := range deposits {
				m.Count(d.Amount)
			}
		}
	})
}

// postgresSingly applies each deposit exactly once, in a transaction of its own.
func postgresSingly(ctx context.Context, m *work.Meter) {
	inTransactions(ctx, m, 1, func(tx pgx.Tx, ids []string, deposits []work.Deposit) error {
		return credit(ctx, tx, ids[0], deposits[0])
	})
}

// postgresBulk applies each deposit exactly once, with two statements for many.
func postgresBulk(ctx context.Context, m *work.Meter) {
	inTransactions(ctx, m, bulkRecords, func(tx pgx.Tx, ids []string, deposits []work.Deposit) error { return creditAll(ctx, tx, ids, deposits) })
}

func credit(ctx context.Context, tx pgx.Tx, id string, d work.Deposit) error {
	inserted, err := tx.Exec(ctx, `INSERT INTO handled (id) VALUES ($1) ON CONFLICT DO NOTHING`, id)
	if err != nil || inserted.RowsAffected() == 0 {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO balances (account, balance) VALUES ($1, $2)
		ON CONFLICT (account) DO UPDATE SET balance = balances.balance + excluded.balance`,
		d.Account, d.Amount)
	return err
}

// creditAll needs no order among its locks, as an account is in only one partition.
func creditAll(ctx context.Context, tx pgx.Tx, ids []string, deposits []work.Deposit) error {
	byID := make(map[string]work.Deposit, len(ids))
	for i, id := range ids {
		byID[id] = deposits[i]
	}
	inserted, err := tx.Query(ctx, `INSERT INTO handled (id) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING RETURNING id`, ids)
	if err != nil {
		return err
	}
	var id string
	sums := make(map[string]int64, len(ids))
	if _, err := pgx.ForEachRow(inserted, []any{&id}, func() error {
		d := byID[id]
		sums[d.Account] += d.Amount
		return nil
	}); err != nil {
		return err
	}
	accounts, amounts := make([]string, 0, len(sums)), make([]int64, 0, len(sums))
	for account, sum := range sums {
		accounts, amounts = append(accounts, account), append(amounts, sum)
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO balances (account, balance) SELECT * FROM unnest($1::text[], $2::bigint[])
		ON CONFLICT (account) DO UPDATE SET balance = balances.balance + excluded.balance`,
		accounts, amounts)
	return err
}
