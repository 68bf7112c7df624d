package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A tap stands between the service's clients and their connections, above TLS.
// From there it sees what the brokers store, whatever the service believes, and
// can interfere without a proxy.
type tap struct {
	dial    dialFunc
	notes   *notes
	cues    *cues
	witness witness
	// screen, if set, may keep a look-up of topics from the brokers.
	screen func(*kmsg.MetadataRequest) error

	mu    sync.Mutex
	conns map[*tappedConn]bool
}

func newTap(dial dialFunc, n *notes, c *cues, topics Topics) *tap {
	return &tap{
		dial: dial, notes: n, cues: c, conns: make(map[*tappedConn]bool),
		witness: witness{notes: n, topics: topics, pending: make(map[string]map[int32]int64)},
	}
}

// learnDialer returns the function with which the wiring's clients connect, by
// having it make one that is given no time to do anything.
func learnDialer(w Wiring) (dialFunc, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	var spy dialerSpy
	err := w.ApplyTopics(ctx, 0, func() []kgo.Opt { return []kgo.Opt{kgo.WithHooks(&spy)} })
	if spy.dial == nil {
		return nil, fmt.Errorf("making a Kafka client: %w", errors.Join(err, errors.New("it has no dialer")))
	}
	return spy.dial, nil
}

type dialerSpy struct{ dial dialFunc }

// OnNewClient implements kgo.HookNewClient.
func (s *dialerSpy) OnNewClient(cl *kgo.Client) { s.dial, _ = cl.OptValue(kgo.Dialer).(dialFunc) }

// options route a client through the tap. The learnt dialer does the TLS, and a
// client refuses to have both.
func (t *tap) options() []kgo.Opt { return []kgo.Opt{kgo.DialTLSConfig(nil), kgo.Dialer(t.connect)} }

func (t *tap) connect(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := t.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cues.inForce(Isolate) {
		_ = conn.Close()
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	tapped := &tappedConn{Conn: conn, tap: t, asked: make(map[int32]request)}
	t.conns[tapped] = true
	return tapped, nil
}

func (t *tap) cut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.conns) > 0 {
		t.notes.write(Note{Step: Tampered})
	}
	for conn := range t.conns {
		_ = conn.Conn.Close()
	}
	clear(t.conns)
}

func (t *tap) forget(conn *tappedConn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.conns, conn)
}
