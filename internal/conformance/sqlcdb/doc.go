// Package sqlcdb is what sqlc generates for pgx, with which the tests run sqlc's code on
// a handler's transaction. The output is committed, so the tests do not need sqlc.
package sqlcdb

import _ "embed"

//go:generate go run github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1 generate

// Schema creates the tables that the queries use.
//
//go:embed schema.sql
var Schema string
