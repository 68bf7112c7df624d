// Package db is the service's SQL, and the Go that sqlc generates from it.
package db

import _ "embed"

//go:generate sqlc generate

// Schema creates the tables that are missing.
//
//go:embed schema.sql
var Schema string
