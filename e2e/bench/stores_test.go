package main

import (
	"errors"
	"testing"

	"github.com/kgen/kgen/e2e/bench/work"
)

func TestTally(t *testing.T) {
	const one, two = `{"account":"a0","amount":1}`, `{"account":"a0","amount":2}`
	for _, c := range []struct {
		name   string
		values []string
		valid  bool
	}{
		{"each once", []string{two, one}, true},
		{"one missing", []string{one}, false},
		{"one in place of the other", []string{one, one}, false},
		{"in the wrong account", []string{one, `{"account":"a1","amount":2}`}, false},
	} {
		var err error
		outputs := newTally(work.Job{Records: 2, Keys: 1})
		for _, value := range c.values {
			err = errors.Join(err, outputs.add([]byte(value)))
		}
		if err = errors.Join(err, outputs.complete()); (err == nil) != c.valid {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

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
