package rig

import (
	"context"
	"time"
)

// sqliteOutage outlasts the 5 s for which a service waits for SQLite's lock.
const sqliteOutage = 6 * time.Second

// StopStore is kill -9 of the rig's own server, and restore starts it again.
// SQLite has no server, so its write lock is held instead.
func (r *Rig) StopStore() (restore func()) {
	r.t.Helper()
	if r.project.Database() == "sqlite" {
		return r.lockSQLite()
	}
	if r.store.server == nil {
		r.t.Fatal("the server is shared: give the rig OwnServer")
	}
	r.must(r.store.server.Kill(r.t.Context()), "kill the store")
	return func() {
		r.t.Helper()
		r.must(r.store.server.Restart(r.t.Context()), "restart the store")
	}
}

func (r *Rig) lockSQLite() (unlock func()) {
	r.t.Helper()
	conn, err := r.DB.Conn(r.t.Context())
	r.must(err, "connect to SQLite")
	r.t.Cleanup(func() { _ = conn.Close() })
	r.Await("SQLite's write lock", func(ctx context.Context) error {
		_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE")
		return err
	})
	over := time.After(sqliteOutage)
	return func() {
		r.t.Helper()
		<-over
		_, err := conn.ExecContext(r.t.Context(), "ROLLBACK")
		r.must(err, "release SQLite's write lock")
	}
}
