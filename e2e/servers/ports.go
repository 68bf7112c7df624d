// Package servers starts Apache Kafka and Postgres on the loopback interface,
// each with its data in a temporary folder.
package servers

import "net"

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
