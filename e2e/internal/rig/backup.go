package rig

import (
	"context"
	"crypto/rand"
	"errors"

	"modernc.org/sqlite"
)

// BackUpStore copies the store as it is now, and restore puts that copy in its
// place. Instances may be running at either time. The rig needs OwnServer.
func (r *Rig) BackUpStore() (restore func()) {
	r.t.Helper()
	backup := r.path("backup-" + rand.Text())
	if r.project.Database() == "sqlite" {
		r.Exec("VACUUM INTO '" + backup + "'")
		return func() {
			r.t.Helper()
			r.Await("SQLite to be restored", func(ctx context.Context) error { return r.restoreSQLite(ctx, backup) })
		}
	}
	if r.store.server == nil {
		r.t.Fatal("the server is shared: give the rig OwnServer")
	}
	r.must(r.store.server.Backup(r.t.Context(), backup), "back the store up")
	return func() {
		r.t.Helper()
		r.must(r.store.server.Restore(r.t.Context(), backup), "restore the store")
	}
}

// restoreSQLite does what the .restore command of sqlite3 does. It breaks no connection.
func (r *Rig) restoreSQLite(ctx context.Context, backup string) error {
	conn, err := r.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driverConn any) error {
		restorer, ok := driverConn.(interface {
			NewRestore(string) (*sqlite.Backup, error)
		})
		if !ok {
			return errors.New("the SQLite driver cannot restore")
		}
		copying, err := restorer.NewRestore(backup)
		if err != nil {
			return err
		}
		const allPages = -1
		_, err = copying.Step(allPages)
		return errors.Join(err, copying.Finish())
	})
}
