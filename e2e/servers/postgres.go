package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

// Postgres is a server that trusts every local connection.
type Postgres struct {
	// URL connects as the superuser to the maintenance database.
	URL string

	dir    string
	server *proc.Process
}

// StartPostgres starts a server and returns when it accepts connections.
func StartPostgres(ctx context.Context) (_ *Postgres, err error) {
	bin, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(1)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(addrs[0])
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kgen-postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{URL: "postgres://postgres@" + addrs[0] + "/postgres?sslmode=disable", dir: dir}
	defer func() {
		if err != nil {
			p.Stop()
		}
	}()
	owner, err := unprivilegedOwner(dir)
	if err != nil {
		return nil, err
	}

	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"),
		"-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	initdb.Dir, initdb.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
	if out, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	server := exec.Command(filepath.Join(bin, "postgres"),
		"-D", "data", "-h", host, "-p", port, "-k", "", "-c", "fsync=off", "-c", "max_connections=300")
	// SIGQUIT is Postgres's immediate shutdown. SIGKILL would strand its shared memory.
	server.Dir, server.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner, Pdeathsig: syscall.SIGQUIT}
	if p.server, err = proc.Start(server, filepath.Join(dir, "postgres.log")); err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	if err := await.Until(ctx, time.Minute, p.ping); err != nil {
		return nil, fmt.Errorf("wait for Postgres: %w", err)
	}
	return p, nil
}

func (p *Postgres) ping(ctx context.Context) error {
	if p.server.Exited() {
		return await.Hopeless(fmt.Errorf("it exited:\n%s", p.server.Tail(30)))
	}
	conn, err := pgx.Connect(ctx, p.URL)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Stop ends the server and removes its data.
func (p *Postgres) Stop() {
	if p.server != nil && p.server.Signal(syscall.SIGQUIT) == nil {
		<-p.server.Done()
	}
	_ = os.RemoveAll(p.dir)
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
