package simulation

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/client"
)

// A link is a connection from a process to a broker. Like TCP, it delivers what was
// written even if the writer has gone. Like a broker, it takes one request at a time.
//
// It keeps its end at the broker open until each request is answered. That also corrects
// kfake, which never times out a member whose connection closed while it waited to join.
type link struct {
	net.Conn          // the client reads replies from it
	replies  net.Conn // its other end
	broker   net.Conn
	p        *process

	requests chan []byte
	dropped  chan struct{}
	drop     func()
}

func (p *process) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if p.proceed(ctx) != nil {
		return nil, refuse(ctx)
	}
	broker, err := p.w.cluster.network.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	const inFlight = 32 // more than a client ever has
	l := &link{broker: broker, p: p, requests: make(chan []byte, inFlight), dropped: make(chan struct{})}
	l.Conn, l.replies = net.Pipe()
	l.drop = sync.OnceFunc(func() {
		close(l.dropped)
		_ = l.replies.Close()
	})
	connected := false
	p.locked(func() {
		if connected = !p.cutOff.hit(); connected {
			p.links[l] = true
		}
	})
	if !connected {
		_ = broker.Close()
		return nil, refuse(ctx)
	}
	go l.carry()
	return l, nil
}

// refuse fails a dial after a while. franz-go repeats some requests without a pause, and
// virtual time would never move on.
func refuse(ctx context.Context) error {
	client.Sleep(ctx, 200*time.Millisecond)
	return &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
}

// Write takes one whole request, as franz-go writes them.
func (l *link) Write(request []byte) (n int, err error) {
	err = &net.OpError{Op: "write", Net: "tcp", Err: syscall.EPIPE}
	if l.p.proceed(l.p.life) == nil {
		l.p.locked(func() {
			if l.p.links[l] {
				l.requests <- bytes.Clone(request)
				n, err = len(request), nil
			}
		})
	}
	return n, err
}

// SetWriteDeadline does nothing, as only a pause holds up a write.
func (*link) SetWriteDeadline(time.Time) error { return nil }

func (l *link) Close() error {
	l.p.locked(func() { delete(l.p.links, l) })
	l.drop()
	return l.Conn.Close()
}

func (l *link) carry() {
	defer l.broker.Close()
	defer l.drop()
	for {
		var request []byte
		select {
		case request = <-l.requests:
		case <-l.dropped:
			if len(l.requests) == 0 {
				return
			}
			continue
		}
		if l.exchange(request) != nil {
			return
		}
	}
}

// exchange takes a request to the broker, and its reply back.
func (l *link) exchange(frame []byte) error {
	p := l.p
	req := p.intercept(frame)
	transit := p.w.latency()
	if req.point != anywhere {
		transit += p.pass(req.point, true).Length
	}
	time.Sleep(transit)

	reply, err := l.ask(req, frame)
	if err != nil {
		return err
	}
	p.witness(l, req, reply)

	if req.point != anywhere {
		if p.pass(req.point, false).Kind == LostReply {
			return io.EOF
		}
		time.Sleep(p.w.latency())
	}
	if p.proceed(p.life) == nil {
		_, _ = l.replies.Write(reply) // if the client has gone, its other requests still arrive
	}
	return nil
}

// ask returns the broker's reply.
func (l *link) ask(req request, frame []byte) ([]byte, error) {
	if req.refusal != nil {
		return req.refusal, nil
	}
	if _, err := l.broker.Write(frame); err != nil {
		return nil, err
	}
	if req.waiter.id != "" {
		defer l.p.w.cluster.keepAlive(req.waiter)()
	}
	reply, err := readFrame(l.broker)
	if epochs, asked := req.decoded.(*kmsg.OffsetForLeaderEpochRequest); asked && err == nil {
		l.p.w.cluster.correctEpochs(epochs, reply)
	}
	return reply, err
}

const sizeBytes = 4 // before each request and reply

func readFrame(r io.Reader) ([]byte, error) {
	frame := make([]byte, sizeBytes, 256)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(r, frame[sizeBytes:])
	return frame, err
}
