package rig

import (
	"context"
	"database/sql"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
)

// Effects is where a Crash finds what its handler did.
type Effects struct {
	// Where follows the total in the demo's output, as in "1000 in the store".
	Where string
	// List returns a deposit's id for each time that it took effect.
	List func(context.Context, Aftermath) ([]string, error)
}

// Aftermath is what there is to look at once the consumer has caught up.
type Aftermath struct {
	Config  service.Config
	Written string   // the topic that the service writes
	DB      *sql.DB  // nil without a database
	Handled []string // the id of each call of the handler that returned nil
}

// Handled counts the calls of the handler that finished.
func Handled() Effects {
	return Effects{"handled", func(_ context.Context, a Aftermath) ([]string, error) { return a.Handled, nil }}
}

// Outputs counts the committed records of the output topic.
func Outputs() Effects {
	return Effects{"in the output topic", func(ctx context.Context, a Aftermath) ([]string, error) {
		return idsIn(ctx, a.Config.Brokers, a.Written)
	}}
}

// Credits counts the rows that the handler committed to the database.
func Credits() Effects { return Effects{"in the store", listCredits} }

// createCredits makes a table with no unique key, so that a deposit that is
// applied twice shows.
const createCredits = `CREATE TABLE credits (id text NOT NULL)`

func insertCredit(ctx context.Context, tx sqldb.Tx, dialect Dialect, id string) error {
	query := `INSERT INTO credits (id) VALUES ($1)`
	if dialect == MySQL {
		query = `INSERT INTO credits (id) VALUES (?)`
	}
	_, err := tx.ExecContext(ctx, query, id)
	return err
}

func listCredits(ctx context.Context, a Aftermath) (ids []string, err error) {
	rows, err := a.DB.QueryContext(ctx, `SELECT id FROM credits`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
