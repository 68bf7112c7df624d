package main

import (
	"encoding/json"

	"github.com/kgen/kgen/e2e/bench/work"
)

// decode has a file to itself, so that testdata/decode.go can take its place.
func decode(value []byte) (d work.Deposit) {
	work.Must(json.Unmarshal(value, &d))
	return d
}
