package servers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// StartMySQL starts MariaDB, which stands in for MySQL. Its root has no password.
func StartMySQL(ctx context.Context) (*Store, error) {
	program, err := exec.LookPath("mariadbd")
	if err != nil {
		// Debian keeps it off an ordinary user's PATH.
		if program, err = exec.LookPath("/usr/sbin/mariadbd"); err != nil {
			return nil, errors.New("mariadbd is not on PATH or in /usr/sbin: install the mariadb-server package")
		}
	}
	return startStore(ctx, "mariadb", func(s *Store) error {
		options := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir,
			"--skip-name-resolve", "--innodb-log-file-size=16M",
			// A commit reaches the operating system, which is enough to survive kill -9.
			"--innodb-flush-log-at-trx-commit=2"}
		if os.Geteuid() == 0 {
			options = append(options, "--user=root")
		}
		install := slices.Concat(options, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
		if out, err := exec.CommandContext(ctx, "mariadb-install-db", install...).CombinedOutput(); err != nil {
			return fmt.Errorf("mariadb-install-db: %w\n%s", err, out)
		}
		s.URL = "mysql://root@" + s.addr() + "/"
		s.command = func() *exec.Cmd {
			return exec.Command(program, slices.Concat(options, []string{"--bind-address=" + s.host, "--port=" + s.port,
				"--socket=" + filepath.Join(s.dir, "socket"), "--max-connections=500"})...)
		}
		s.ping = func(ctx context.Context) error {
			db, err := OpenMySQL(s.URL)
			if err != nil {
				return err
			}
			return errors.Join(db.PingContext(ctx), db.Close())
		}
		return nil
	})
}

// OpenMySQL opens a mysql:// URL, which the driver does not take as it is. One
// query may hold several statements.
func OpenMySQL(address string) (*sql.DB, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	cfg := mysql.NewConfig()
	cfg.Addr, cfg.User, cfg.DBName = u.Host, u.User.Username(), strings.TrimPrefix(u.Path, "/")
	cfg.Passwd, _ = u.User.Password()
	cfg.MultiStatements, cfg.ParseTime, cfg.Logger = true, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
