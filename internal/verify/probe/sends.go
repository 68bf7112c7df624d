package probe

import (
	"context"
	"database/sql"
)

// Report notes what became of a send.
func (p *Probe) Report(id, outcome string, partition int32, offset int64, err error) {
	p.notes.write(Note{Step: Sent, ID: id, Outcome: outcome, Partition: partition, Offset: offset, Error: errorText(err)})
}

// Execer is a database transaction.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Enter adds an event's id to one of the probe's tables.
func Enter(ctx context.Context, tx Execer, table, id string) error {
	_, err := tx.ExecContext(ctx, Entry(table, id))
	return err
}

// Entry is Enter's statement. Placeholders differ between databases, and an id
// is a letter and digits.
func Entry(table, id string) string { return "INSERT INTO " + table + " (id) VALUES ('" + id + "')" }

// Enqueue puts a command's events in the outbox, in one transaction.
func (p *Probe) Enqueue(ctx context.Context, db *sql.DB, c Command, enqueue func(*sql.Tx, Event) error) {
	outcome, err := transact(ctx, db, c, enqueue)
	for _, e := range c.Events {
		p.Report(e.Payload.ID, outcome, -1, -1, err)
	}
}

func transact(ctx context.Context, db *sql.DB, c Command, enqueue func(*sql.Tx, Event) error) (outcome string, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return RolledBack, err
	}
	defer func() { _ = tx.Rollback() }()
	for _, e := range c.Events {
		if err := enqueue(tx, e); err != nil {
			return RolledBack, err
		}
		// The key is locked by now, so its rows are numbered in the order of their commits.
		if err := Enter(ctx, tx, WritesTable, e.Payload.ID); err != nil {
			return RolledBack, err
		}
	}
	if c.RollBack {
		return RolledBack, nil
	}
	if err := tx.Commit(); err != nil {
		return InDoubt, err
	}
	return Enqueued, nil
}
