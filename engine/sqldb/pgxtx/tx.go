package pgxtx

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kgen/kgen/engine/sqldb"
)

// copyStatement stands for the text that CopyFrom writes.
const copyStatement = "COPY"

// A lentTx is the pgx.Tx that a handler gets. It passes each call through the loan.
type lentTx struct {
	pgx.Tx
	loan      *loan
	savepoint bool // it came from Begin, so the handler may end it
}

func (t *lentTx) Begin(ctx context.Context) (pgx.Tx, error) {
	var inner pgx.Tx
	err := t.loan.call(func() (err error) {
		inner, err = t.Tx.Begin(admitted(ctx))
		return err
	})
	if err != nil {
		return nil, err
	}
	return &lentTx{Tx: inner, loan: t.loan, savepoint: true}, nil
}

func (t *lentTx) Commit(ctx context.Context) error   { return t.end(ctx, "Commit", t.Tx.Commit) }
func (t *lentTx) Rollback(ctx context.Context) error { return t.end(ctx, "Rollback", t.Tx.Rollback) }

func (t *lentTx) end(ctx context.Context, name string, end func(context.Context) error) error {
	return t.loan.call(func() error {
		if t.savepoint {
			return end(admitted(ctx))
		}
		err := fmt.Errorf("the call of %s was refused: %w", name, sqldb.ErrEndsTransaction)
		t.loan.direct.Fail(err)
		return err
	})
}

func (t *lentTx) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = t.loan.statement(ctx, sql, func(ctx context.Context) (err error) {
		tag, err = t.Tx.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

func (t *lentTx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	r := &rows{loan: t.loan}
	err := t.loan.statement(ctx, sql, func(ctx context.Context) (err error) {
		if r.Rows, err = t.Tx.Query(ctx, sql, args...); err == nil {
			t.loan.track(r)
		}
		return err
	})
	if err != nil {
		return failedBatch(err).Query()
	}
	return r, nil
}

func (t *lentTx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	r := &row{loan: t.loan}
	err := t.loan.statement(ctx, sql, func(ctx context.Context) error {
		r.inner = t.Tx.QueryRow(ctx, sql, args...)
		t.loan.track(r)
		return nil
	})
	if err != nil {
		return failedBatch(err).QueryRow()
	}
	return r
}

func (t *lentTx) SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults {
	r := &batchResults{loan: t.loan}
	err := t.loan.call(func() error {
		for _, queued := range b.QueuedQueries {
			if err := t.loan.admit(ctx, queued.SQL); err != nil {
				return err
			}
		}
		r.BatchResults = t.Tx.SendBatch(admitted(ctx), b)
		t.loan.track(r)
		return nil
	})
	if err != nil {
		return pgx.FailedBatchResults(b, err)
	}
	return r
}

func (t *lentTx) Prepare(ctx context.Context, name, sql string) (description *pgconn.StatementDescription, err error) {
	err = t.loan.statement(ctx, sql, func(ctx context.Context) (err error) {
		description, err = t.Tx.Prepare(ctx, name, sql)
		if err == nil && name != "" && !slices.Contains(t.loan.prepared, name) {
			t.loan.prepared = append(t.loan.prepared, name)
		}
		return err
	})
	return description, err
}

func (t *lentTx) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, from pgx.CopyFromSource) (copied int64, err error) {
	source := &copySource{inner: from, loan: t.loan}
	err = t.loan.statement(ctx, copyStatement, func(ctx context.Context) (err error) {
		copied, err = t.Tx.CopyFrom(ctx, table, columns, source)
		return err
	})
	if err != nil && source.err != nil {
		// pgx passes on only the text of the source's error, and so would lose a mark such as Permanent.
		err = fmt.Errorf("%w: %w", source.err, err)
	}
	return copied, err
}

func (t *lentTx) LargeObjects() pgx.LargeObjects {
	t.loan.expose()
	return t.Tx.LargeObjects()
}

func (t *lentTx) Conn() *pgx.Conn {
	t.loan.expose()
	return t.loan.conn
}

// A copySource keeps the error of a handler's source, and turns its panic into one. pgx
// reads it in a goroutine of its own, where a panic would end the process.
type copySource struct {
	inner pgx.CopyFromSource
	loan  *loan
	err   error
}

func (s *copySource) catch(read func()) {
	defer func() {
		if v := recover(); v != nil {
			s.err = fmt.Errorf("%w: %v\n%s", sqldb.ErrPanic, v, debug.Stack())
			s.loan.direct.Fail(s.err)
		}
	}()
	if s.err == nil {
		read()
	}
}

func (s *copySource) Next() (more bool) {
	s.catch(func() { more = s.inner.Next() })
	return more
}

func (s *copySource) Values() (values []any, err error) {
	s.catch(func() { values, s.err = s.inner.Values() })
	return values, s.err
}

func (s *copySource) Err() error {
	s.catch(func() { s.err = s.inner.Err() })
	return s.err
}
