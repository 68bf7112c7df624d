package main

import (
	"slices"
	"testing"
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
