package main

import (
	"example.com/deposits/internal/app"
	"example.com/deposits/internal/kafka"

	"github.com/kgen/kgen/e2e/bench/work"
)

// decode is the starter's decoder, for the peers.
func decode(value []byte) work.Deposit {
	d, err := kafka.DecodeJSON[app.Deposit](value)
	work.Must(err)
	return work.Deposit(d)
}
