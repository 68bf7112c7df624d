package rig

import (
	"fmt"
	"slices"
	"testing"
)

func TestPromiseAllowsOnlyWhatItsSemanticsDo(t *testing.T) {
	var all []string
	for i := range deposits {
		all = append(all, fmt.Sprint("d", i))
	}
	for name, c := range map[string]struct {
		ids     []string
		want    tally
		allowed []Semantics
	}{
		"each once":                {all, tally{}, []Semantics{AtMostOnce, AtLeastOnce, ExactlyOnce}},
		"one lost":                 {all[1:], tally{lost: 1}, []Semantics{AtMostOnce}},
		"two repeated":             {slices.Concat(all, all[:2]), tally{repeated: 2}, []Semantics{AtLeastOnce}},
		"a repeat hides no loss":   {slices.Concat(all[1:], all[1:2]), tally{lost: 1, repeated: 1}, nil},
		"an id that was never due": {slices.Concat(all, []string{"rolled back"}), tally{lost: -1}, nil},
	} {
		got := count(c.ids)
		if got != c.want {
			t.Errorf("%s: counted %+v, want %+v", name, got, c.want)
		}
		for _, semantics := range []Semantics{AtMostOnce, AtLeastOnce, ExactlyOnce} {
			if kept, want := (promise{semantics: semantics}).keptBy(got), slices.Contains(c.allowed, semantics); kept != want {
				t.Errorf("%s: %s kept = %t, want %t", name, semantics, kept, want)
			}
		}
	}
}
