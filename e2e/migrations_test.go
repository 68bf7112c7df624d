package e2e

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/database/mysql"
	"github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/pressly/goose/v3"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func runGoose(ctx context.Context, store string, db *sql.DB, migrations fs.FS) error {
	provider, err := goose.NewProvider(goose.Dialect(store), db, migrations)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func runGolangMigrate(_ context.Context, store string, db *sql.DB, migrations fs.FS) error {
	source, err := iofs.New(migrations, ".")
	if err != nil {
		return err
	}
	var driver database.Driver
	if store == "mysql" {
		driver, err = mysql.WithInstance(db, &mysql.Config{})
	} else {
		driver, err = pgx.WithInstance(db, &pgx.Config{})
	}
	if err != nil {
		return err
	}
	m, err := migrate.NewWithInstance("iofs", source, store, driver)
	if err != nil {
		return err
	}
	return errors.Join(m.Up(), driver.Close())
}

func TestOtherToolsCanRunTheMigrations(t *testing.T) {
	t.Parallel()
	tools := map[string]func(context.Context, string, *sql.DB, fs.FS) error{
		"goose": runGoose, "golang-migrate": runGolangMigrate,
	}
	for _, store := range sqlServers {
		// Between them, these have every migration.
		for _, p := range []project.Project{processorIn(store), deduplicatedIn(store), versionedIn(store)} {
			for name, run := range tools {
				t.Run(p.Name+"/"+name, func(t *testing.T) {
					t.Parallel()
					r := lab.New(t, p, rig.InputTopic(1), rig.Unmigrated)
					requireRefusal(t, r, "run", "DATABASE_URL="+r.StoreURL, "migrate")

					migrations := os.DirFS(filepath.Join(sourceOf(t, p), "migrations"))
					if err := run(t.Context(), store, r.OpenDB(r.StoreURL), migrations); err != nil {
						t.Fatal(err)
					}
					if out := r.Run("migrate"); !bytes.Equal(out, []byte("the schema is up to date\n")) {
						t.Errorf("the service's migrate had work left:\n%s", out)
					}
					r.Send(version(1).Record(0))
					r.Start("a")
					r.Drain()
					requireEffectsOnce(t, r, version(1))
				})
			}
		}
	}
}
