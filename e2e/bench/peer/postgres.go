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

// postgresSingly applies each deposit exactly once, in a transaction of its own.
// Each partition has a goroutine and a connection.
func postgresSingly(ctx context.Context, m *work.Meter) {
	connect := func() *pgx.Conn {
		conn, err := pgx.Connect(ctx, m.Database)
		work.Must(err)
		return conn
	}
	_, err := connect().Exec(ctx, schema)
	work.Must(err)

	client := newClient(reading(m, kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval)))
	consume := func(batches <-chan []*kgo.Record) {
		conn := connect()
		for batch := range batches {
			for _, r := range batch {
				d := decode(r.Value)
				work.Must(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return credit(ctx, tx, string(r.Headers[0].Value), d) }))
				m.Count(d.Amount)
				client.MarkCommitRecords(r)
			}
		}
	}
	partitions := map[int32]chan []*kgo.Record{}
	for {
		fetches := client.PollFetches(ctx)
		work.Must(fetches.Err())
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if partitions[p.Partition] == nil {
				partitions[p.Partition] = make(chan []*kgo.Record, 16)
				go consume(partitions[p.Partition])
			}
			partitions[p.Partition] <- p.Records
		})
	}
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
