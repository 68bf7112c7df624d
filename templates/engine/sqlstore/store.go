// Package sqlstore keeps, in the service's database, what tells a repeated
// event from a new one.
package sqlstore

import (
	"log/slog"

	"github.com/kgen/kgen/templates/engine/sqldb"
)

// Store is one consumer group's part of the database.
type Store struct {
	DB    *sqldb.DB
	Group string
	Log   *slog.Logger
}
