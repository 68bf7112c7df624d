// Command shop is a small HTTP service that has been given two of kgen's
// packages: orders, an outbox, and ledger, which applies each order once.
package main

import (
	"context"
	"database/sql"
	"log"
	"net"
	"net/http"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/shop/internal/ledger"
	"example.com/shop/internal/orders"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	db := must(sql.Open("pgx", os.Getenv("DATABASE_URL")))
	must(db.Exec(`CREATE TABLE IF NOT EXISTS orders (name text); CREATE TABLE IF NOT EXISTS postings (name text)`))

	ordersCfg, ledgerCfg := must(orders.ConfigFromEnv()), must(ledger.ConfigFromEnv())
	must(orders.Migrate(ctx, ordersCfg, nil))
	must(ledger.Migrate(ctx, ledgerCfg, nil))
	outbox := must(orders.New(ctx, ordersCfg))
	books := must(ledger.New(ctx, ledgerCfg, func(r ledger.Record) (string, error) { return string(r.Value), nil }, post))
	go func() { log.Fatal(outbox.Run(ctx)) }()
	go func() { log.Fatal(books.Run(ctx)) }()

	prometheus.MustRegister(outbox.Collector(), books.Collector())
	http.Handle("GET /metrics", promhttp.Handler())
	http.HandleFunc("POST /orders/{name}", func(w http.ResponseWriter, r *http.Request) {
		if err := accept(r.Context(), db, outbox, r.PathValue("name")); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	log.Print("listening on ", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func accept(ctx context.Context, db *sql.DB, outbox *orders.Service, name string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES ($1)`, name); err != nil {
		return err
	}
	if _, err := outbox.Enqueue(ctx, tx, orders.Event{Key: []byte("one partition"), Value: []byte(name)}); err != nil {
		return err
	}
	return tx.Commit()
}

// post has an effect that would show a repeat. It hangs after that of the order in HOLD.
func post(ctx context.Context, tx ledger.Tx, msg ledger.Message[string]) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO postings VALUES ($1)`, msg.Value)
	if err == nil && msg.Value == os.Getenv("HOLD") {
		log.Print("holding ", msg.Value)
		select {}
	}
	return err
}
