package store

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// A gate relays connections from loopback to a server, except while it is shut.
// The nil gate is that of a server which must be reached directly.
type gate struct {
	listener net.Listener
	server   string

	mu     sync.Mutex
	shut   bool
	conns  map[net.Conn]bool
	broken int // connections cut or turned away
}

// behindGate returns a gate to the server of u, and the URL that leads through
// it. If reach fails that way, it returns no gate, and u as it is.
func behindGate(u url.URL, defaultPort string, reach func(url string) error) (*gate, string) {
	direct := u.String()
	if u.Hostname() == "" {
		return nil, direct
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, direct
	}
	g := &gate{listener: listener, server: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)), conns: make(map[net.Conn]bool)}
	go g.accept()
	if u.Host = listener.Addr().String(); reach(u.String()) != nil {
		g.close()
		return nil, direct
	}
	return g, u.String()
}

func (g *gate) accept() {
	for {
		conn, err := g.listener.Accept()
		if err != nil {
			return
		}
		go g.relay(conn)
	}
}

func (g *gate) relay(conn net.Conn) {
	defer conn.Close()
	if !g.admit(conn) {
		return
	}
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.conns, conn)
	}()
	server, err := net.DialTimeout("tcp", g.server, reachTimeout)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, conn)
		_ = server.(*net.TCPConn).CloseWrite()
		_ = server.SetReadDeadline(time.Now().Add(reachTimeout))
	}()
	_, _ = io.Copy(conn, server)
	// The relay lasts until the server hangs up, and so has done all that it was sent.
	_ = conn.Close()
	_, _ = io.Copy(io.Discard, server)
}

func (g *gate) admit(conn net.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shut {
		g.broken++
	} else {
		g.conns[conn] = true
	}
	return !g.shut
}

// set shuts or opens the gate, and returns how many connections it has broken so far.
func (g *gate) set(shut bool) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.broken
	if g.shut = shut; shut {
		for conn := range g.conns {
			g.broken++
			_ = conn.Close()
		}
	}
	return before
}

func (g *gate) interrupt(ctx context.Context) error {
	if g == nil {
		return ErrNoGate
	}
	before := g.set(true)
	client.Sleep(ctx, outage)
	if g.set(false) == before {
		return errUnused
	}
	return nil
}

// alone runs do while the service has no connection to the server, and no
// request under way there.
func (g *gate) alone(ctx context.Context, do func() error) error {
	if g == nil {
		return ErrNoGate
	}
	g.set(true)
	defer g.set(false)
	for g.relaying() {
		if !client.Sleep(ctx, time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return do()
}

func (g *gate) relaying() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.conns) > 0
}

func (g *gate) close() {
	if g != nil {
		_ = g.listener.Close()
		g.set(true)
	}
}
