package scratch

import (
	"context"
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/engine/sqldb"
	"github.com/kgen/kgen/engine/sqldb/mysql"
	"github.com/kgen/kgen/engine/sqldb/postgres"
)

// createTable is a migration that fails if it has run in the database before.
func createTable(dialect *sqldb.Dialect) func(context.Context, service.Config, func(context.Context, any) error) ([]string, error) {
	return func(ctx context.Context, cfg service.Config, _ func(context.Context, any) error) ([]string, error) {
		table := map[string]string{"postgres": "public."}[dialect.Name] + "scratch_probe"
		return nil, using(dialect, cfg.DatabaseURL, exec(ctx, "CREATE TABLE "+table+" (n int)"))
	}
}

func TestServicesOwnVariableIsNotUsed(t *testing.T) {
	t.Setenv(variable, "")
	t.Setenv("DATABASE_URL", "postgres://%zz")
	var skipped bool
	t.Run("without a server", func(t *testing.T) {
		defer func() { skipped = t.Skipped() }()
		Database(postgres.Dialect, createTable(postgres.Dialect), nil)(t, new(service.Config))
	})
	if !skipped {
		t.Error("the test was not skipped")
	}
}

func TestDatabasesAreApartAndDropped(t *testing.T) {
	for name, dialect := range map[string]*sqldb.Dialect{"KGEN_POSTGRES_URL": postgres.Dialect, "KGEN_MYSQL_URL": mysql.Dialect} {
		t.Run(dialect.Name, func(t *testing.T) {
			server := os.Getenv(name)
			switch {
			case server == "":
				t.Skipf("%s is not set", name)
			case dialect == mysql.Dialect:
				server += "mysql"
			case strings.Contains(server, "?"):
				server += "&search_path=public"
			}
			t.Setenv(variable, server)
			names := map[string]string{"postgres": "SELECT datname AS name FROM pg_database", "mysql": "SELECT schema_name AS name FROM information_schema.schemata"}
			wantDatabases := func(t *testing.T, want int) {
				var got int
				err := using(dialect, server, func(db *sql.DB) error {
					return db.QueryRowContext(t.Context(), "SELECT count(*) FROM ("+names[dialect.Name]+") d WHERE name LIKE 'kafkatest%'").Scan(&got)
				})
				if err != nil || got != want {
					t.Errorf("the server has %d scratch databases (%v), want %d", got, err, want)
				}
			}
			t.Run("two at once", func(t *testing.T) {
				for range 2 {
					Database(dialect, createTable(dialect), nil)(t, new(service.Config))
				}
				wantDatabases(t, 2)
			})
			wantDatabases(t, 0)
		})
	}
}
