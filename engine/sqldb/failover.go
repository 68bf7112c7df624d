package sqldb

import (
	"context"
	"database/sql"
	"time"
)

// lifetime is how long a connection is used, at most.
const lifetime = 30 * time.Minute

// Exec is [Dialect.Exec], and also checks the error for a failover.
func (db *DB) Exec(ctx context.Context, tx Execer, query string, args ...any) (int64, error) {
	n, err := db.Dialect.Exec(ctx, tx, query, args...)
	db.noticeFailover(err)
	return n, err
}

// noticeFailover replaces the connections of every pool if err says that the
// server is read-only. After a failover they would stay with the old primary,
// while new ones reach its successor.
func (db *DB) noticeFailover(err error) {
	if err == nil || !db.ReadOnly(err) || db.renewing.Swap(true) {
		return
	}
	if db.Native != nil {
		go db.Native.Reset() // it may wait for the old primary
	}
	// A pool closes an expired connection when it is next taken or returned, so keep the
	// short lifetime for a few seconds, to catch those that are in use.
	db.setLifetime(time.Second)
	time.AfterFunc(5*time.Second, func() {
		db.setLifetime(lifetime)
		db.renewing.Store(false)
	})
}

func (db *DB) setLifetime(d time.Duration) {
	for _, pool := range []*sql.DB{db.App, db.Pool, db.handlers} {
		pool.SetConnMaxLifetime(d)
	}
}
