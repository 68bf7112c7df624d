package sqlite

import (
	"context"
	"database/sql/driver"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/kgen/kgen/engine/sqldb"
)

// dropping makes a first connection that breaks at its first statement.
type dropping struct {
	driver.Connector
	made bool
}

func (d *dropping) Connect(ctx context.Context) (driver.Conn, error) {
	if d.made {
		return d.Connector.Connect(ctx)
	}
	d.made = true
	return new(droppedConn), nil
}

type droppedConn struct {
	driver.Conn
	err error
}

func (c *droppedConn) Prepare(string) (driver.Stmt, error) {
	c.err = io.ErrUnexpectedEOF
	return nil, c.err
}

func (c *droppedConn) Ping(context.Context) error { return c.err }
func (c *droppedConn) IsValid() bool              { return c.err == nil }
func (c *droppedConn) Close() error               { return nil }

func TestCheckOfTheSchemaOutlastsABrokenConnection(t *testing.T) {
	for name, c := range map[string]struct{ hasSchema, want string }{
		"it goes on to its verdict":     {Dialect.HasSchema, "the database lacks 0001_first.up.sql"},
		"a statement's own error stays": {"SELECT absent", "no such column"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dialect := *Dialect
				dialect.HasSchema = c.hasSchema
				dialect.Connector = func(url string, limit time.Duration) (driver.Connector, error) {
					connector, err := newConnector(url, limit)
					return &dropping{Connector: connector}, err
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				db, err := sqldb.Open(ctx, sqldb.Config{Dialect: &dialect, URL: "sqlite:" + filepath.Join(t.TempDir(), "db"), Log: slog.New(slog.DiscardHandler)})
				if err != nil {
					t.Fatal(err)
				}
				defer db.Close()
				err = db.CheckSchema(ctx, fstest.MapFS{"0001_first.up.sql": {}})
				if err == nil || !strings.Contains(err.Error(), c.want) || ctx.Err() != nil {
					t.Errorf("got %v with the context at %v, want %q at once", err, ctx.Err(), c.want)
				}
			})
		})
	}
}
