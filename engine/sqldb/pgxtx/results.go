package pgxtx

import (
	"cmp"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A result is the answer to a statement. Reading it uses the connection, so it too passes
// each call through the loan.
type result interface {
	// finish reads the rest, and returns the statement's error.
	finish() error
}

// track has r finished when the loan ends, unless it is forgotten first.
func (l *loan) track(r result) { l.unread = append(l.unread, r) }

func (l *loan) forget(r result) {
	l.unread = slices.DeleteFunc(l.unread, func(other result) bool { return other == r })
}

// failedBatch is a source of rows that have only an error.
func failedBatch(err error) pgx.BatchResults { return pgx.FailedBatchResults(new(pgx.Batch), err) }

type rows struct {
	pgx.Rows
	loan *loan

	// Once the rows are closed, these answer for them, even after the loan.
	closed bool
	err    error
	tag    pgconn.CommandTag
}

func (r *rows) finish() error {
	r.Rows.Close()
	return r.Rows.Err()
}

// read calls use unless the rows are closed, and closes them if it returns false. If the
// loan refuses the call, the rows end with that error, so that they do not look complete.
func (r *rows) read(use func() (more bool)) {
	if r.closed {
		return
	}
	err := r.loan.call(func() error {
		if !use() {
			r.closed, r.err = true, r.finish()
			r.tag = r.Rows.CommandTag()
			r.loan.forget(r)
		}
		return nil
	})
	if err != nil {
		r.closed, r.err = true, err
	}
}

func (r *rows) Close() { r.read(func() bool { return false }) }

func (r *rows) Next() bool {
	r.read(r.Rows.Next)
	return !r.closed
}

func (r *rows) Err() error {
	r.read(func() bool { return r.Rows.Err() == nil })
	return r.err
}

var errRowsClosed = errors.New("rows is closed")

func (r *rows) Scan(dest ...any) error {
	err := errRowsClosed
	r.read(func() bool {
		err = r.Rows.Scan(dest...)
		return r.Rows.Err() == nil
	})
	return cmp.Or(r.err, err)
}

func (r *rows) Values() (values []any, err error) {
	err = errRowsClosed
	r.read(func() bool {
		values, err = r.Rows.Values()
		return r.Rows.Err() == nil
	})
	return values, cmp.Or(r.err, err)
}

func (r *rows) RawValues() (values [][]byte) {
	r.read(func() bool {
		values = r.Rows.RawValues()
		return true
	})
	return values
}

func (r *rows) FieldDescriptions() (fields []pgconn.FieldDescription) {
	_ = r.loan.call(func() error { // Next and Scan report a refusal
		fields = r.Rows.FieldDescriptions()
		return nil
	})
	return fields
}

func (r *rows) CommandTag() pgconn.CommandTag { return r.tag }

func (r *rows) Conn() *pgx.Conn {
	r.loan.expose()
	return r.loan.conn
}

type row struct {
	inner pgx.Row
	loan  *loan
}

func (r *row) finish() error {
	if err := r.inner.Scan(skipRow{}); !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return nil
}

// skipRow is a destination for a row with any number of columns.
type skipRow struct{}

func (skipRow) ScanRow(pgx.Rows) error { return nil }

func (r *row) Scan(dest ...any) error {
	return r.loan.call(func() error {
		r.loan.forget(r)
		return r.inner.Scan(dest...)
	})
}

type batchResults struct {
	pgx.BatchResults
	loan *loan
}

func (b *batchResults) finish() error { return b.BatchResults.Close() }

func (b *batchResults) Close() error {
	return b.loan.call(func() error {
		b.loan.forget(b)
		return b.finish()
	})
}

func (b *batchResults) Exec() (tag pgconn.CommandTag, err error) {
	err = b.loan.call(func() (err error) {
		tag, err = b.BatchResults.Exec()
		return err
	})
	return tag, err
}

func (b *batchResults) Query() (pgx.Rows, error) {
	r := &rows{loan: b.loan}
	err := b.loan.call(func() (err error) {
		r.Rows, err = b.BatchResults.Query()
		return err
	})
	if err != nil {
		return failedBatch(err).Query()
	}
	return r, nil
}

func (b *batchResults) QueryRow() pgx.Row {
	r := &row{loan: b.loan}
	err := b.loan.call(func() error {
		r.inner = b.BatchResults.QueryRow()
		return nil
	})
	if err != nil {
		return failedBatch(err).QueryRow()
	}
	return r
}
