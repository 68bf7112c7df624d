package probe

// This file is copied into projects by itself, so it uses nothing of probe.go.

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"time"
)

// WritersVar is the variable that holds an instance's writers, as JSON.
const WritersVar = "PROBE_WRITERS"

// What a writer logs. All but the last have the event's id.
const (
	LogEnqueued   = "probe enqueued"
	LogCommitted  = "probe committed"
	LogRolledBack = "probe rolled back"
	LogWritten    = "probe has written"
)

// WriterAccounts are the keys that writers may use: few, so that they contend.
var WriterAccounts = []string{"a0", "a1", "a2"}

// WriterTables are where writers record, apart from the outbox, which events
// were committed and in what order. Turns needs a row for each account.
const WriterTables = `
	CREATE TABLE turns (account varchar(8) PRIMARY KEY, turn bigint NOT NULL);
	CREATE TABLE writes (id varchar(64) NOT NULL, account varchar(8) NOT NULL, turn bigint NOT NULL)`

// Writer enqueues events, each in a transaction of its own.
type Writer struct {
	Account  string  // any of WriterAccounts, if empty
	While    string  // it writes again for as long as this file exists
	Hold     string  // after Enqueue, it waits for as long as this file exists
	RollBack float64 // the share of its transactions that it rolls back
}

// Outbox is what writers need of a service.
type Outbox struct {
	DB      *sql.DB
	Enqueue func(tx *sql.Tx, account string) (id string, err error)
	Log     *slog.Logger
}

// Write runs the instance's writers at once, until all have ended or one fails.
func (o Outbox) Write(ctx context.Context) error {
	var writers []Writer
	if text := os.Getenv(WritersVar); text != "" {
		if err := json.Unmarshal([]byte(text), &writers); err != nil {
			return fmt.Errorf("%s: %w", WritersVar, err)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for _, w := range writers {
		running.Go(func() {
			for more := true; more && ctx.Err() == nil; more = exists(w.While) {
				if err := o.write(ctx, w); err != nil {
					fail(err)
				}
				time.Sleep(rand.N(50 * time.Millisecond))
			}
		})
	}
	running.Wait()
	o.Log.Info(LogWritten)
	return context.Cause(ctx)
}

func (o Outbox) write(ctx context.Context, w Writer) error {
	if w.Account == "" {
		w.Account = WriterAccounts[rand.N(len(WriterAccounts))]
	}
	tx, err := o.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	id, err := o.Enqueue(tx, w.Account)
	if err != nil {
		return err
	}
	o.Log.Info(LogEnqueued, "id", id)
	// Unless Enqueue holds the key, a writer that came later overtakes here.
	time.Sleep(rand.N(5 * time.Millisecond))
	for exists(w.Hold) {
		time.Sleep(20 * time.Millisecond)
	}

	// The account's row stays locked until the commit, so turns count commits.
	for _, statement := range []string{
		fmt.Sprintf(`UPDATE turns SET turn = turn + 1 WHERE account = '%s'`, w.Account),
		fmt.Sprintf(`INSERT INTO writes (id, account, turn) SELECT '%s', account, turn FROM turns WHERE account = '%s'`, id, w.Account),
	} {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	end, ended := tx.Commit, LogCommitted
	if rand.Float64() < w.RollBack {
		end, ended = tx.Rollback, LogRolledBack
	}
	if err := end(); err != nil {
		return err
	}
	o.Log.Info(ended, "id", id)
	return nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
