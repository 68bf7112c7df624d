package simulation

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"modernc.org/sqlite"
)

// virtualNow takes the place of SQLite's clock, which is the machine's.
const virtualNow = "virtual_now()"

var sqliteDriver = func() *sqlite.Driver {
	sqlite.MustRegisterScalarFunction("virtual_now", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return time.Now().UnixMilli(), nil
	})
	pool, err := sql.Open("sqlite", "") // only the registered driver has the function
	must(err)
	defer pool.Close()
	return pool.Driver().(*sqlite.Driver)
}()

// A memoryDB is an SQLite database in memory. No call on it waits, and one goroutine
// may use it at a time.
type memoryDB struct {
	conn     imageConn
	prepared map[string]driver.Stmt
}

type imageConn interface {
	driver.Conn
	Serialize() ([]byte, error)
	Deserialize([]byte) error
}

func openSQLite() (*memoryDB, error) {
	conn, err := sqliteDriver.Open(":memory:")
	if err != nil {
		return nil, err
	}
	return &memoryDB{conn.(imageConn), map[string]driver.Stmt{}}, nil
}

func (db *memoryDB) close() {
	for _, statement := range db.prepared {
		_ = statement.Close()
	}
	_ = db.conn.Close()
}

func (db *memoryDB) prepare(query string) (statement driver.Stmt, err error) {
	if statement = db.prepared[query]; statement == nil {
		if statement, err = db.conn.Prepare(query); err == nil {
			db.prepared[query] = statement
		}
	}
	return statement, err
}

func (db *memoryDB) exec(query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
}

// query reads all the rows at once.
func (db *memoryDB) query(query string, args []driver.NamedValue) (*rows, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	cursor, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	all := &rows{columns: cursor.Columns()}
	for {
		row := make([]driver.Value, len(all.columns))
		if err := cursor.Next(row); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all.values = append(all.values, row)
	}
}

type rows struct {
	columns []string
	values  [][]driver.Value
}

func (r *rows) Columns() []string { return r.columns }
func (r *rows) Close() error      { return nil }

func (r *rows) Next(row []driver.Value) error {
	if len(r.values) == 0 {
		return io.EOF
	}
	copy(row, r.values[0])
	r.values = r.values[1:]
	return nil
}
