// Package servers starts Apache Kafka, Postgres, MariaDB and Redis on the
// loopback interface, each with its data in a temporary folder.
package servers

import (
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
)

// freeAddrs returns n different loopback addresses that nothing listens on.
func freeAddrs(n int) ([]string, error) {
	addrs := make([]string, n)
	for i := range addrs {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // Held until all are chosen, so that none repeats.
		addrs[i] = l.Addr().String()
	}
	return addrs, nil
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
