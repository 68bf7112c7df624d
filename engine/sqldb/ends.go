package sqldb

import "context"

// An Opening is a statement that a driver may run as it begins the transaction.
type Opening struct {
	Statement

	ran      bool
	affected int64
	err      error
}

// SetResult is for a driver that has run the statement.
func (o *Opening) SetResult(affected int64, err error) {
	o.ran, o.affected, o.err = true, affected, err
}

// Result returns how many rows the statement has affected. It runs it in tx, unless the
// driver has done so.
func (o *Opening) Result(ctx context.Context, tx Execer) (affected int64, _ error) {
	if o.ran {
		return o.affected, o.err
	}
	result, err := tx.ExecContext(ctx, o.Query, o.Args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Ends are the statements that a driver may send together with a transaction's BEGIN and
// COMMIT, to save their round trips. database/sql has no place for them, so they travel
// in the context of BeginTx.
type Ends struct {
	// First may be nil, and the driver is free to leave it alone.
	First *Opening
	// Last is set before Commit is called, and only if the dialect has a Pipeline. Its
	// driver must then run these statements, and roll back if one of them fails.
	Last []Statement
}

type endsKey struct{}

// EndsOf returns the Ends in the context of a driver's BeginTx. They are empty unless
// Transact has begun the transaction.
func EndsOf(ctx context.Context) Ends {
	if ends, ok := ctx.Value(endsKey{}).(*Ends); ok {
		return *ends
	}
	return Ends{}
}
