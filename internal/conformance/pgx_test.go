package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/pgxtx"
	"github.com/kgen/kgen/engine/sqlstore"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/conformance/sqlcdb"
)

// pgxStore is a store whose handlers get a pgx.Tx. They have one connection, so each
// record runs on what the last one left.
type pgxStore struct {
	database
	t     *testing.T
	guard sqlstore.IDs
}

type pgxHandler = func(context.Context, pgx.Tx) error

func newPgxStore(t *testing.T) pgxStore {
	if serverURL(t, "postgres") == "" {
		t.Skip("it needs the server of KGEN_POSTGRES_URL")
	}
	t.Parallel()
	location := scratch(t, "postgres")
	opened, err := sqldb.Open(t.Context(), sqldb.Config{Dialect: pgxtx.Dialect, URL: location, Connections: 1, Idle: time.Minute, Log: quiet})
	check(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	db := database{opened, "postgres", location}
	_, err = db.Migrate(t.Context(), migrations(t, db.name), pgxtx.Migration(func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `CREATE TABLE effects (n serial PRIMARY KEY, name text NOT NULL); `+sqlcdb.Schema)
		return err
	}))
	check(t, err)
	return pgxStore{db, t, db.ids(t)}
}

// try makes one attempt at a record, as a service does.
func (s pgxStore) try(ctx context.Context, a *consumer.Attempt, timeout time.Duration, handle pgxHandler) error {
	return s.guard.Once(ctx, a, func(ctx context.Context, tx sqldb.Tx) error {
		return consumer.Call(ctx, timeout, func(ctx context.Context) error {
			return pgxtx.Lend(ctx, tx, func(tx pgx.Tx) error { return handle(ctx, tx) })
		})
	})
}

func (s pgxStore) handle(id string, handle pgxHandler) error {
	return s.try(s.t.Context(), attempt(id), brokertest.Patience, handle)
}

// wantOnlyRetry checks that nothing of the earlier attempts at id 1 was committed, not
// even the id, and that they have left the store usable.
func (s pgxStore) wantOnlyRetry() {
	s.t.Helper()
	check(s.t, s.handle("1", func(ctx context.Context, tx pgx.Tx) error { return add(ctx, tx, "retry") }))
	checkCounts(s.t, s.effects(s.t), map[string]int{"retry": 1})
}

const addEffect = `INSERT INTO effects (name) VALUES ($1)`

// execer is a pgx.Tx, a *pgx.Conn or a pool.
type execer interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
}

func add(ctx context.Context, tx execer, name string) error {
	_, err := tx.Exec(ctx, addEffect, name)
	return err
}

func copyEffects(ctx context.Context, tx pgx.Tx, source pgx.CopyFromSource) error {
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"effects"}, []string{"name"}, source)
	return err
}

func batchOf(query string, args ...any) *pgx.Batch {
	var b pgx.Batch
	b.Queue(query, args...)
	return &b
}

// pgxWrites are the ways in which a handler can add an effect.
var pgxWrites = map[string]func(ctx context.Context, tx pgx.Tx, name string) error{
	"Exec": func(ctx context.Context, tx pgx.Tx, name string) error {
		_, err := tx.Exec(ctx, `INSERT INTO effects (name) VALUES (@name)`, pgx.NamedArgs{"name": name})
		return err
	},
	"Query": func(ctx context.Context, tx pgx.Tx, name string) error {
		rows, _ := tx.Query(ctx, addEffect+` RETURNING name`, name)
		got, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByName[struct{ Name string }])
		if err == nil && (got.Name != name || !rows.CommandTag().Insert()) {
			return fmt.Errorf("got %q and the tag %q", got.Name, rows.CommandTag())
		}
		return err
	},
	"QueryRow": func(ctx context.Context, tx pgx.Tx, name string) error {
		return tx.QueryRow(ctx, addEffect+` RETURNING n`, name).Scan(new(int))
	},
	"SendBatch": func(ctx context.Context, tx pgx.Tx, name string) error {
		b := batchOf(addEffect+` RETURNING n`, name)
		b.Queue(`SELECT generate_series(1, 3)`)
		b.Queue(`SELECT 1`)
		results := tx.SendBatch(ctx, b)
		first := results.QueryRow().Scan(new(int))
		rows, _ := results.Query()
		_, second := pgx.CollectRows(rows, pgx.RowTo[int])
		_, third := results.Exec()
		return errors.Join(first, second, third, results.Close())
	},
	"CopyFrom": func(ctx context.Context, tx pgx.Tx, name string) error {
		return copyEffects(ctx, tx, pgx.CopyFromRows([][]any{{name}}))
	},
	"Prepare": func(ctx context.Context, tx pgx.Tx, name string) error {
		if _, err := tx.Prepare(ctx, "add", addEffect); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "add", name)
		return err
	},
	"Begin": func(ctx context.Context, tx pgx.Tx, name string) error {
		_ = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
			_ = add(ctx, tx, "undone")
			return add(ctx, tx, "\x00")
		})
		return pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return add(ctx, tx, name) })
	},
	"Conn": func(ctx context.Context, tx pgx.Tx, name string) error { return add(ctx, tx.Conn(), name) },
	"LargeObjects": func(ctx context.Context, tx pgx.Tx, name string) error {
		objects := tx.LargeObjects()
		oid, err := objects.Create(ctx, 0)
		if err != nil {
			return err
		}
		object, err := objects.Open(ctx, oid, pgx.LargeObjectModeWrite)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(object, name); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO effects (name) VALUES (convert_from(lo_get($1), 'UTF8'))`, oid)
		return err
	},
}

func TestPgxWritesCommitWithTheID(t *testing.T) {
	s, want, failure := newPgxStore(t), make(map[string]int), errors.New("failed afterwards")
	for name, write := range pgxWrites {
		want[name] = 1
		for _, after := range []error{failure, nil, nil} { // the last is a repeat
			err := s.handle(name, func(ctx context.Context, tx pgx.Tx) error {
				if err := write(ctx, tx, name); err != nil {
					return err
				}
				return after
			})
			if !errors.Is(err, after) || consumer.IsOutage(err) {
				t.Errorf("%s gave %v, want %v", name, err, after)
			}
		}
	}
	checkCounts(t, s.effects(t), want)
}

func TestPgxReturnsItsOwnErrors(t *testing.T) {
	check(t, newPgxStore(t).handle("1", func(ctx context.Context, tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `SELECT 1 WHERE false`).Scan(new(int)); !errors.Is(err, pgx.ErrNoRows) {
			t.Errorf("no row gave %v", err)
		}
		inner, err := tx.Begin(ctx)
		check(t, err)
		rows, _ := inner.Query(ctx, `SELECT 1 / n FROM generate_series(1, 0, -1) n`)
		_, err = pgx.CollectRows(rows, pgx.RowTo[int])
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "22012" {
			t.Errorf("an error in the second row gave %v", err)
		}
		return inner.Rollback(ctx)
	}))
}

func TestPgxRunsSqlcsCode(t *testing.T) {
	s := newPgxStore(t)
	want := []sqlcdb.Entry{{Account: "a", Amount: 5, Tags: []string{"card", "web"}}, {Account: "a", Amount: 7, Tags: []string{}}}
	handle := func(ctx context.Context, tx pgx.Tx) error {
		q := sqlcdb.New(tx)
		err := q.OpenAccount(ctx, "a")
		q.Credit(ctx, []sqlcdb.CreditParams{{Account: "a", Amount: 5}, {Account: "a", Amount: 7}}).Exec(func(_ int, failed error) {
			err = errors.Join(err, failed)
		})
		_, copyErr := q.AddEntries(ctx, []sqlcdb.AddEntriesParams{sqlcdb.AddEntriesParams(want[0]), sqlcdb.AddEntriesParams(want[1])})
		return errors.Join(err, copyErr)
	}
	failure := errors.New("failed afterwards")
	if err := s.handle("1", func(ctx context.Context, tx pgx.Tx) error { return errors.Join(handle(ctx, tx), failure) }); err == nil || err.Error() != failure.Error() {
		t.Fatalf("the attempt that fails gave %v", err)
	}
	check(t, errors.Join(s.handle("1", handle), s.handle("1", handle)))

	read := func(ctx context.Context, q *sqlcdb.Queries) error {
		balance, balanceErr := q.Balance(ctx, "a")
		entries, err := q.Entries(ctx, "a")
		if balance != 12 || !reflect.DeepEqual(entries, want) {
			t.Errorf("the balance is %d, with the entries %v", balance, entries)
		}
		return errors.Join(balanceErr, err)
	}
	onPool := sqlcdb.New(s.Native.(sqlcdb.DBTX))
	check(t, read(t.Context(), onPool))
	check(t, s.handle("2", func(ctx context.Context, tx pgx.Tx) error { return read(ctx, onPool.WithTx(tx)) }))
}

func TestPgxRecordSeesNothingOfAnothersSession(t *testing.T) {
	s := newPgxStore(t)
	for i := range 10 { // behind a pooler, that visits each of the server's sessions twice
		check(t, s.handle(fmt.Sprint(i), func(ctx context.Context, tx pgx.Tx) error {
			var tenant string
			var got int
			check(t, tx.QueryRow(ctx, `SELECT coalesce(current_setting('app.tenant', true), '')`).Scan(&tenant))
			_, err := tx.Prepare(ctx, "mine", fmt.Sprint(`SELECT `, i))
			check(t, err)
			check(t, tx.QueryRow(ctx, "mine").Scan(&got))
			if tenant != "" || got != i {
				t.Errorf("record %d saw the tenant %q and the statement of record %d", i, tenant, got)
			}
			_, err = tx.Exec(ctx, `SET app.tenant = 'a'; CREATE TEMP TABLE scratch (n integer)`)
			return err
		}))
	}
}

func TestPgxFailedMigrationLeavesNothing(t *testing.T) {
	s := newPgxStore(t)
	_, err := s.Migrate(t.Context(), migrations(t, s.name), pgxtx.Migration(func(ctx context.Context, tx pgx.Tx) error {
		_ = add(ctx, tx, "half")
		_ = tx.Commit(ctx)
		return nil
	}))
	if !errors.Is(err, sqldb.ErrEndsTransaction) {
		t.Errorf("Migrate = %v", err)
	}
	_, err = s.Migrate(t.Context(), migrations(t, s.name), pgxtx.Migration(nil))
	check(t, err)
	s.wantOnlyRetry()
}

func TestPgxLendNamesTheDialectThatItNeeds(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, db database) {
		err := db.Transact(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			return pgxtx.Lend(ctx, tx, func(pgx.Tx) error { return nil })
		})
		if err == nil || !strings.Contains(err.Error(), "pgxtx.Dialect") {
			t.Errorf("Lend = %v", err)
		}
	})
}

func TestPgxOutboxJoinsAnyTransaction(t *testing.T) {
	s := newPgxStore(t)
	box := outbox.Outbox{DB: s.DB, Topic: topic, MaxRecordBytes: 1000}
	enqueue := func(tx sqldb.Execer, value string) error {
		_, err := box.Enqueue(t.Context(), tx, event.Event{Key: []byte("k"), Value: []byte(value)})
		return err
	}
	cfg, err := pgx.ParseConfig(s.url)
	check(t, err)
	cfg.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	own, err := pgx.ConnectConfig(t.Context(), cfg)
	check(t, err)
	defer own.Close(t.Context())

	type beginner interface {
		Begin(context.Context) (pgx.Tx, error)
	}
	for _, from := range []beginner{own, s.Native.(beginner)} {
		for value, end := range map[string]func(pgx.Tx, context.Context) error{"committed": pgx.Tx.Commit, "rolled back": pgx.Tx.Rollback} {
			tx, err := from.Begin(t.Context())
			check(t, err)
			check(t, errors.Join(enqueue(pgxtx.Execer(tx), value), end(tx, t.Context())))
		}
	}
	// The engine adds a processor's outputs after the loan, here of a connection that was exposed.
	check(t, s.guard.Once(t.Context(), attempt("1"), func(ctx context.Context, tx sqldb.Tx) error {
		err := pgxtx.Lend(ctx, tx, func(tx pgx.Tx) error {
			return errors.Join(tx.Conn().Ping(ctx), enqueue(pgxtx.Execer(tx), "by the handler"))
		})
		return errors.Join(err, enqueue(tx, "output"), sqldb.Queue(ctx, tx, `SELECT 1`))
	}))
	checkCounts(t, s.column(t, `SELECT convert_from(payload, 'UTF8') FROM kgen_outbox`), map[string]int{"committed": 2, "by the handler": 1, "output": 1})
}

func TestPgxPoolDropsConnectionsThatAFailoverLeftReadOnly(t *testing.T) {
	s := newPgxStore(t)
	pool := s.Native.(sqlcdb.DBTX)
	_, err := pool.Exec(t.Context(), `SET default_transaction_read_only = on`)
	check(t, err)
	_ = s.handle("1", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SET TRANSACTION READ ONLY; DELETE FROM effects`)
		return err
	})
	brokertest.Eventually(t, "the pool to write again", func() bool { return add(t.Context(), pool, "team") == nil })
}

func TestPgxTransactionThatIsNeverEndedDoesNotHoldUpClose(t *testing.T) {
	s := newPgxStore(t)
	rows, err := s.Native.(sqlcdb.DBTX).Query(t.Context(), `SELECT 1`)
	check(t, err)
	defer rows.Close()
	closed := make(chan error, 1)
	go func() { closed <- s.Close() }()
	brokertest.Eventually(t, "Close to return", func() bool { return len(closed) > 0 })
}
