package cluster

import (
	"net"
	"time"
)

// noticeAfter is longer than a run's rebalance timeout on the embedded broker.
const noticeAfter = 10 * time.Second

// listenLingering returns a listener whose connections are slow to notice that their
// client has gone. kfake starts a member's session timer when it answers its request to
// join, and skips that if it knows the connection to be closed. A member that was killed
// during a rebalance would keep its partitions for good, where Kafka times it out.
func listenLingering(network, address string) (net.Listener, error) {
	l, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return lingeringListener{l}, nil
}

type lingeringListener struct{ net.Listener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return lingeringConn{conn}, nil
}

type lingeringConn struct{ net.Conn }

func (c lingeringConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		time.Sleep(noticeAfter)
	}
	return n, err
}

// Write leaves it to Read to report a broken connection.
func (c lingeringConn) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}
