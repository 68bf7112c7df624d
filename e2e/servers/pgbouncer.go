package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// So few server connections make each client's transactions move between them.
const pgBouncerConfig = `[databases]
* = host=%s port=%s user=postgres
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`

// StartPgBouncer starts a pooler in transaction mode, in front of the Postgres
// of a URL. Its own URL names the same database.
func StartPgBouncer(ctx context.Context, postgres string) (*Store, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			return nil, errors.New("pgbouncer is not on PATH: install the pgbouncer package")
		}
	}
	u, err := url.Parse(postgres)
	if err != nil {
		return nil, err
	}
	return startStore(ctx, "pgbouncer", func(s *Store) error {
		owner, err := unprivilegedOwner(s.dir)
		if err != nil {
			return err
		}
		config := fmt.Sprintf(pgBouncerConfig, u.Hostname(), u.Port(), s.host, s.port)
		u.Host = s.addr()
		s.URL = u.String()
		s.command = func() *exec.Cmd {
			cmd := exec.Command(program, "pgbouncer.ini")
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Pdeathsig: syscall.SIGKILL}
			return cmd
		}
		s.ping = s.pingPostgres
		return os.WriteFile(filepath.Join(s.dir, "pgbouncer.ini"), []byte(config), 0o644)
	})
}
