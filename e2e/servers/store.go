package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

// Store is a database, or any other server but Kafka. One that this process started
// can be killed, and restarted on the same port and data.
type Store struct {
	// URL connects as the superuser, in the form that a service takes.
	URL string

	name       string
	dir        string
	host, port string
	socket     *os.File // keeps the port while the server is down
	command    func() *exec.Cmd
	ping       func(context.Context) error
	server     *proc.Process
}

// startStore gives a server a folder and a port, lets setUp fill in the rest,
// and returns when the server answers.
func startStore(ctx context.Context, name string, setUp func(*Store) error) (_ *Store, err error) {
	s := &Store{name: name, host: "127.0.0.1"}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if s.dir, err = os.MkdirTemp("", "kgen-"+name+"-"); err != nil {
		return nil, err
	}
	if s.socket, s.port, err = reservePort(); err != nil {
		return nil, err
	}
	if err := setUp(s); err != nil {
		return nil, err
	}
	if err := s.Restart(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) addr() string { return net.JoinHostPort(s.host, s.port) }

// Restart undoes Kill, and returns when the server answers.
func (s *Store) Restart(ctx context.Context) error {
	cmd := s.command()
	cmd.Dir = s.dir
	server, err := proc.Start(cmd, filepath.Join(s.dir, "server.log"))
	if err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	s.server = server
	// Apicurio is a JVM, which starts slowly while the other tests keep every core busy.
	err = await.Until(ctx, 4*time.Minute, func(ctx context.Context) error {
		if server.Exited() {
			return await.Hopeless(fmt.Errorf("it exited:\n%s", server.Tail(30)))
		}
		return s.ping(ctx)
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", s.name, err)
	}
	return nil
}

// Kill is kill -9 of every process of the server.
func (s *Store) Kill(ctx context.Context) error {
	if s.server == nil {
		return errors.New("this process did not start the server, so it sends it no signals")
	}
	return s.server.KillWithChildren(ctx)
}

// Stop ends the server and removes its data.
func (s *Store) Stop() {
	if s.server != nil && s.server.Signal(s.lastSignal()) == nil {
		<-s.server.Done()
	}
	if s.socket != nil {
		_ = s.socket.Close()
	}
	_ = os.RemoveAll(s.dir)
}

// lastSignal is the one that the server would get if this process died.
func (s *Store) lastSignal() syscall.Signal {
	if attr := s.command().SysProcAttr; attr != nil {
		return attr.Pdeathsig
	}
	return syscall.SIGKILL
}
