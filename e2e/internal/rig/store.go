package rig

import (
	"database/sql"
	"net/url"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // The "pgx" driver.
	_ "modernc.org/sqlite"             // The "sqlite" driver.
)

// openStore gives the rig an empty database of the project's kind.
func (r *Rig) openStore() {
	r.t.Helper()
	var address string
	switch store := r.project.Store(); store {
	case "postgres":
		address = r.createPostgresDatabase()
		r.DB = r.openDB("pgx", address)
	case "sqlite":
		address = "sqlite:" + r.path("store.db")
		r.DB = r.openDB("sqlite", r.path("store.db"))
	default:
		r.t.Fatalf("the rig has no server for the store %q", store)
	}
	r.env = append(r.env, "DATABASE_URL="+address)
}

func (r *Rig) createPostgresDatabase() (address string) {
	r.t.Helper()
	name := strings.ReplaceAll(r.Topic, "-", "_")
	server := r.openDB("pgx", r.lab.Servers.Postgres.URL)
	_, err := server.Exec("CREATE DATABASE " + name)
	r.must(err, "create a database")
	r.t.Cleanup(func() {
		if _, err := server.Exec("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
			r.t.Logf("drop the test's database: %v", err)
		}
	})
	u, err := url.Parse(r.lab.Servers.Postgres.URL)
	r.must(err, "parse the URL of Postgres")
	u.Path = name
	return u.String()
}

func (r *Rig) openDB(driver, address string) *sql.DB {
	r.t.Helper()
	db, err := sql.Open(driver, address)
	r.must(err, "open the database")
	r.t.Cleanup(func() { _ = db.Close() })
	return db
}

// Balances returns each account's balance in the store.
func (r *Rig) Balances() map[string]int64 {
	r.t.Helper()
	rows, err := r.DB.QueryContext(r.t.Context(), "SELECT account, balance FROM balances")
	r.must(err, "read the balances")
	defer rows.Close()
	balances := map[string]int64{}
	for rows.Next() {
		var account string
		var balance int64
		r.must(rows.Scan(&account, &balance), "read a balance")
		balances[account] = balance
	}
	r.must(rows.Err(), "read the balances")
	return balances
}
