package main

import (
	"context"

	"github.com/kgen/kgen/e2e/bench/work"
)

// pool is the most that so many workers can do: its records are in memory
// already, and it keeps no order and commits nothing.
func pool(_ context.Context, m *work.Meter) {
	values := make(chan []byte, m.Records)
	for n := range int64(m.Records) {
		values <- encode(m.Deposit(n + 1))
	}
	close(values)
	for range m.Workers {
		go func() {
			for value := range values {
				m.Handle(decode(value).Amount)
			}
		}()
	}
}
