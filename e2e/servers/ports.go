package servers

import (
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
)

// reserveAddrs is reservePort for n addresses.
func reserveAddrs(n int) (addrs []string, sockets []*os.File, err error) {
	for range n {
		socket, port, err := reservePort()
		if err != nil {
			release(sockets)
			return nil, nil, err
		}
		addrs, sockets = append(addrs, net.JoinHostPort("127.0.0.1", port)), append(sockets, socket)
	}
	return addrs, sockets, nil
}

func release(sockets []*os.File) {
	for _, socket := range sockets {
		_ = socket.Close()
	}
}

// reservePort binds a socket to a free loopback port, and does not listen. Until
// it is closed the kernel picks that port for nobody else, but a server that
// names it and sets SO_REUSEADDR may listen there.
func reservePort() (socket *os.File, port string, err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, "", err
	}
	socket = os.NewFile(uintptr(fd), "reserved port")
	reuseErr := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	bound, err := syscall.Getsockname(fd)
	if err := errors.Join(reuseErr, bindErr, err); err != nil {
		return nil, "", errors.Join(err, socket.Close())
	}
	return socket, strconv.Itoa(bound.(*syscall.SockaddrInet4).Port), nil
}
