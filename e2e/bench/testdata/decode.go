package main

import (
	"example.com/deposits/internal/app"

	"github.com/kgen/kgen/e2e/bench/work"
)

// decode is the starter's decoder, for the peers.
func decode(value []byte) work.Deposit {
	var d app.Deposit
	work.Must(d.UnmarshalJSON(value))
	return work.Deposit(d)
}
