package main

import (
	"testing"

	"github.com/kgen/kgen/e2e/bench/work"
)

func TestCheckBalances(t *testing.T) {
	run := trial{job: work.Job{Records: 3, Keys: 1}}
	for _, c := range []struct {
		name     string
		balances map[string]int64
		valid    bool
	}{
		{"each once", map[string]int64{"a0": 6}, true},
		{"one twice", map[string]int64{"a0": 7}, false},
		{"none", map[string]int64{}, false},
		{"in the wrong account", map[string]int64{"a0": 5, "a1": 1}, false},
	} {
		if err := run.checkBalances(c.balances); (err == nil) != c.valid {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}
