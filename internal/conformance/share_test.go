package conformance

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestHungHandlersOfOneShareDelayNoOther(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, empty database) {
		if empty.OneWriter {
			t.Skip("SQLite's one writer waits for the handler")
		}
		// There are more shares than connections, and more handlers than either.
		db, err := sqldb.Open(t.Context(), sqldb.Config{Dialect: empty.Dialect, URL: empty.url, Connections: 2, Shares: 3, Log: quiet})
		check(t, err)
		defer db.Close()
		var hung atomic.Int64
		var handlers sync.WaitGroup
		defer handlers.Wait()
		hang := make(chan struct{})
		defer close(hang)
		for _, share := range []*sqldb.DB{db.Share(), db.Share()} {
			for range 4 {
				handlers.Go(func() {
					_ = share.Transact(t.Context(), func(context.Context, sqldb.Tx) error {
						hung.Add(1)
						<-hang
						return nil
					})
				})
			}
		}
		brokertest.Eventually(t, "two shares to be full", func() bool { return hung.Load() >= 2 })

		ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
		defer cancel()
		check(t, db.Share().Transact(ctx, func(context.Context, sqldb.Tx) error { return nil }))
		if n := hung.Load(); n != 2 {
			t.Errorf("%d handlers are running in two shares of one connection each", n)
		}
	})
}
