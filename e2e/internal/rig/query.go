package rig

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// Exec runs statements in the rig's database.
func (r *Rig) Exec(statements string) {
	r.t.Helper()
	_, err := r.DB.ExecContext(r.t.Context(), statements)
	r.must(err, statements)
}

// Lock runs a statement in a transaction, which holds its locks until unlock is called.
func (r *Rig) Lock(statement string) (unlock func()) {
	r.t.Helper()
	tx, err := r.DB.BeginTx(r.t.Context(), nil)
	r.must(err, "begin a transaction")
	_, err = tx.ExecContext(r.t.Context(), statement)
	r.must(err, statement)
	return func() { r.must(tx.Rollback(), "release a lock") }
}

// Redis runs a command in the rig's Redis.
func (r *Rig) Redis(command ...any) {
	r.t.Helper()
	r.must(r.store.redis.Do(r.t.Context(), command...).Err(), fmt.Sprintf("%v", command))
}

// Pairs returns the rows of a query for two columns, as text.
func (r *Rig) Pairs(query string) (pairs [][2]string) {
	r.t.Helper()
	rows, err := r.DB.QueryContext(r.t.Context(), query)
	r.must(err, query)
	defer rows.Close()
	for rows.Next() {
		var pair [2]string
		r.must(rows.Scan(&pair[0], &pair[1]), query)
		pairs = append(pairs, pair)
	}
	r.must(rows.Err(), query)
	return pairs
}

// Count returns the number of rows in from, a table with or without a WHERE.
func (r *Rig) Count(from string) (n int) {
	r.t.Helper()
	r.must(r.DB.QueryRowContext(r.t.Context(), "SELECT count(*) FROM "+from).Scan(&n), "count "+from)
	return n
}

// AwaitCount waits until Count returns want.
func (r *Rig) AwaitCount(from string, want int) {
	r.t.Helper()
	r.Await(fmt.Sprintf("%d rows in %s", want, from), func(context.Context) error {
		if got := r.Count(from); got != want {
			return fmt.Errorf("it has %d", got)
		}
		return nil
	})
}

// AwaitLockWaiter waits until a session of the rig's database is blocked by another.
func (r *Rig) AwaitLockWaiter() {
	r.t.Helper()
	waiters := "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	if r.project.Database() == "mysql" {
		// InnoDB's own list of waits is not refreshed while it is being polled. An
		// insert that has run for a second is waiting.
		waiters = "information_schema.processlist WHERE db = DATABASE() AND info LIKE '%INSERT INTO%' AND time >= 1"
	}
	r.Await("a session to wait for a lock", func(context.Context) error {
		if r.Count(waiters) == 0 {
			return errors.New("none does")
		}
		return nil
	})
}

// Balances returns each account's balance in the store.
func (r *Rig) Balances() map[string]int64 {
	r.t.Helper()
	var pairs [][2]string
	if r.store.redis == nil {
		pairs = r.Pairs("SELECT account, balance FROM balances")
	} else {
		hash, err := r.store.redis.HGetAll(r.t.Context(), "balances").Result()
		r.must(err, "read the balances")
		for account, balance := range hash {
			pairs = append(pairs, [2]string{account, balance})
		}
	}
	balances := map[string]int64{}
	for _, pair := range pairs {
		var err error
		balances[pair[0]], err = strconv.ParseInt(pair[1], 10, 64)
		r.must(err, "read the balance of "+pair[0])
	}
	return balances
}
