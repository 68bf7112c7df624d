// Package mysql lets a service keep its store and outbox in MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/kgen/kgen/engine/sqldb"
)

// Dialect is the dialect of MySQL and MariaDB, with InnoDB tables.
var Dialect = &sqldb.Dialect{
	Name: "mysql",
	Now:  `(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)`,
	// INSERT IGNORE would hide other errors too.
	IfAbsent:  func(column string) string { return ` ON DUPLICATE KEY UPDATE ` + column + ` = ` + column },
	ForUpdate: ` FOR UPDATE`,
	LockKeys: func(values string) string {
		return `INSERT INTO kgen_outbox_locks (slot) VALUES ` + values + ` ON DUPLICATE KEY UPDATE slot = slot`
	},

	Connector: newConnector,
	// Whatever the server's defaults: no dirty reads, and no gap locks, which would make
	// records with neighbouring ids deadlock.
	SetUp: []string{`SET autocommit = 1`, `SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED`},
	ForHandlers: func(connector driver.Connector, idle time.Duration) driver.Connector {
		return sqldb.WithSetUp(connector, fmt.Sprintf(`SET autocommit = 0, wait_timeout = %d`, int(idle.Seconds())+1))
	},
	Committing: []string{"ALTER", "BEGIN", "CREATE", "DROP", "FLUSH", "GRANT", "LOCK", "OPTIMIZE", "RENAME", "REPAIR", "REVOKE", "START", "TRUNCATE"},
	// A deadlock rolls the transaction back, and the savepoint with it, so releasing the
	// savepoint fails. Autocommit is off, so whatever the handler ran after the deadlock
	// is never committed.
	Lend: func(ctx context.Context, _ *sql.Conn, tx *sql.Tx) (func() error, error) {
		_, err := tx.ExecContext(ctx, `SAVEPOINT kgen`)
		return func() error {
			if _, err := tx.ExecContext(ctx, `RELEASE SAVEPOINT kgen`); err != nil {
				return fmt.Errorf("%w: %w", sqldb.ErrRolledBack, err)
			}
			return nil
		}, err
	},
	LockSchema:   `SELECT GET_LOCK('kgen_schema', 86400)`,
	UnlockSchema: `SELECT RELEASE_LOCK('kgen_schema')`,
	HasSchema:    `SELECT count(*) > 0 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'kgen_schema'`,
	ReadOnly:     hasErrorNumber(1290, 1792, 1836),
	// A null, a duplicate, values that are out of range, malformed or too long, and checks.
	BadData:   hasErrorNumber(1048, 1062, 1264, 1265, 1292, 1300, 1365, 1366, 1406, 1690, 3140, 3819, 3854, 4025),
	Transient: isTransient,
	Misconfigured: func(err error) bool {
		_, answered := errors.AsType[*mysql.MySQLError](err)
		return answered && !isTransient(err) || errors.Is(err, mysql.ErrNoTLS)
	},
}

// Disk, memory, too many connections, shutdown, a full table, a lock timeout, a
// deadlock, and three ways to be read-only.
var isTransient = hasErrorNumber(1021, 1030, 1037, 1040, 1053, 1114, 1203, 1205, 1213, 1290, 1792, 1836)

func newConnector(location string, limit time.Duration) (driver.Connector, error) {
	bad := errors.New("want mysql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded, and the driver's options after a ?")
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || len(u.Path) < 2 {
		return nil, bad
	}
	options := u.Query()
	if err := translateSSLMode(options); err != nil {
		return nil, err
	}
	// These options come first, so that the URL's own override them.
	cfg, err := mysql.ParseDSN("tcp(" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")) + ")/" +
		"?parseTime=true&timeout=10s&interpolateParams=true&" + options.Encode())
	if err != nil {
		return nil, bad
	}
	cfg.User, cfg.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	cfg.Passwd, _ = u.User.Password()
	cfg.ReadTimeout, cfg.WriteTimeout = cmp.Or(limit, cfg.ReadTimeout), cmp.Or(limit, cfg.WriteTimeout)
	cfg.ClientFoundRows = false     // or a duplicate would count as inserted
	cfg.Logger = &mysql.NopLogger{} // what it prints, it also returns
	return mysql.NewConnector(cfg)
}

// translateSSLMode turns the option of MySQL's own client, which cloud consoles put
// in their URLs, into the driver's. The driver would send it on as a variable.
func translateSSLMode(options url.Values) error {
	for _, name := range []string{"ssl-mode", "sslmode", "sslMode", "ssl_mode"} {
		if !options.Has(name) {
			continue
		}
		tls, known := map[string]string{
			"DISABLED": "false", "PREFERRED": "preferred", "REQUIRED": "skip-verify", "VERIFY_CA": "true", "VERIFY_IDENTITY": "true",
		}[strings.ToUpper(options.Get(name))]
		if !known {
			return errors.New("want ssl-mode to be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
		}
		if options.Has("tls") && options.Get("tls") != tls {
			return errors.New("ssl-mode and tls both say how to encrypt: keep one")
		}
		options.Del(name)
		options.Set("tls", tls)
	}
	return nil
}

func hasErrorNumber(numbers ...uint16) func(error) bool {
	return func(err error) bool {
		myErr, ok := errors.AsType[*mysql.MySQLError](err)
		return ok && slices.Contains(numbers, myErr.Number)
	}
}
