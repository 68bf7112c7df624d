package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// postgresAccess lets the superuser in without a password, and nobody else.
const postgresAccess = `host all postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
`

// StartPostgres starts a server and returns when it accepts connections. Its
// commits only reach the operating system, which is enough to survive kill -9.
func StartPostgres(ctx context.Context) (*Store, error) { return startPostgres(ctx, "fsync=off") }

// StartDurablePostgres starts one whose commits reach the disk.
func StartDurablePostgres(ctx context.Context) (*Store, error) { return startPostgres(ctx, "fsync=on") }

// StartLogicalPostgres starts one whose changes Debezium can read.
func StartLogicalPostgres(ctx context.Context) (*Store, error) {
	return startPostgres(ctx, "fsync=off", "--wal_level=logical")
}

func startPostgres(ctx context.Context, fsync string, more ...string) (*Store, error) {
	bin, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	return startStore(ctx, "postgres", func(s *Store) error {
		owner, err := unprivilegedOwner(s.dir)
		if err != nil {
			return err
		}
		initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"),
			"-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
		initdb.Dir, initdb.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner}
		if out, err := initdb.CombinedOutput(); err != nil {
			return fmt.Errorf("initdb: %w\n%s", err, out)
		}
		s.URL = "postgres://postgres@" + s.addr() + "/postgres?sslmode=disable"
		s.command = func() *exec.Cmd {
			cmd := exec.Command(filepath.Join(bin, "postgres"),
				"-D", "data", "-h", s.host, "-p", s.port, "-k", "", "-c", fsync, "-c", "max_connections=300")
			cmd.Args = append(cmd.Args, more...)
			// SIGQUIT is Postgres's immediate shutdown. SIGKILL strands its shared memory until a restart.
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Pdeathsig: syscall.SIGQUIT}
			return cmd
		}
		s.ping = s.pingPostgres
		return os.WriteFile(filepath.Join(s.dir, "data", "pg_hba.conf"), []byte(postgresAccess), 0o600)
	})
}

func (s *Store) pingPostgres(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.URL)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// postgresPrograms finds the folder of the server's programs, which Debian keeps off PATH.
func postgresPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", errors.New("initdb is not on PATH or under /usr/lib/postgresql: install the postgresql package")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// unprivilegedOwner gives dir to the user postgres and returns that user, if
// this process is root, as which the server refuses to run.
func unprivilegedOwner(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, fmt.Errorf("find a user to run Postgres as: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}
