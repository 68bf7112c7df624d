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
		s.ping = s.pingMySQL
		return nil
	})
}

// MySQLDirsVar names the folders that fetch-mysql has filled, separated by spaces.
const MySQLDirsVar = "KGEN_MYSQL_DIRS"

// StartMySQLItself starts the MySQL that fetch-mysql has put in dir. Its root has no password.
func StartMySQLItself(ctx context.Context, dir string) (*Store, error) {
	program, err := exec.LookPath(filepath.Join(dir, "bin", "mysqld"))
	if err != nil {
		return nil, fmt.Errorf("no MySQL in %q: use make ecosystem, or set %s to folders that fetch-mysql has filled", dir, MySQLDirsVar)
	}
	return startStore(ctx, "mysql", func(s *Store) error {
		options := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir,
			"--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0", "--performance-schema=OFF"}
		if os.Geteuid() == 0 {
			options = append(options, "--user=root")
		}
		// The server's own root is for localhost, which takes a lookup of the name.
		accounts := filepath.Join(s.dir, "accounts.sql")
		if err := os.WriteFile(accounts, []byte("CREATE USER root@'127.0.0.1';\nGRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n"), 0o600); err != nil {
			return err
		}
		if out, err := exec.CommandContext(ctx, program, slices.Concat(options, []string{"--initialize-insecure", "--init-file=" + accounts})...).CombinedOutput(); err != nil {
			return fmt.Errorf("mysqld --initialize-insecure: %w\n%s", err, out)
		}
		s.URL, s.ping = "mysql://root@"+s.addr()+"/", s.pingMySQL
		s.command = func() *exec.Cmd {
			return exec.Command(program, slices.Concat(options, []string{"--bind-address=" + s.host, "--port=" + s.port, "--skip-name-resolve",
				"--socket=" + filepath.Join(s.dir, "socket"), "--max-connections=500", "--mysqlx=OFF"})...)
		}
		return nil
	})
}

func (s *Store) pingMySQL(ctx context.Context) error {
	db, err := OpenMySQL(s.URL)
	if err != nil {
		return err
	}
	return errors.Join(db.PingContext(ctx), db.Close())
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
