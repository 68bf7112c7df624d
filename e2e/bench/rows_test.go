package main

import (
	"slices"
	"testing"

	"github.com/kgen/kgen/e2e/bench/report"
)

// A target whose contestant did not run is not shown, so a wrong name would hide it.
func TestTargetsNameContestants(t *testing.T) {
	for _, r := range rows {
		for _, target := range r.targets {
			for _, name := range []string{target.Of, target.Peer} {
				if name != "" && !slices.ContainsFunc(r.contestants, func(c contestant) bool { return c.name == name }) {
					t.Errorf("%s has a target for %q, but no such contestant", r.name, name)
				}
			}
		}
	}
}

// The chart leaves out a name that is no row's, and its legend speaks of rates.
func TestHeadlinesAreRates(t *testing.T) {
	for _, name := range headlines {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name && r.unit == report.Rate }) {
			t.Errorf("the headline %q is not a row of rates", name)
		}
	}
}
