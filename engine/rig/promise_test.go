package rig

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kgen/kgen/engine/service"
)

func TestPromiseAllowsOnlyWhatItsGuaranteeDoes(t *testing.T) {
	var all []string
	for i := range deposits {
		all = append(all, fmt.Sprint("d", i))
	}
	for name, c := range map[string]struct {
		ids     []string
		want    tally
		allowed []service.Guarantee
	}{
		"each once":                {all, tally{}, []service.Guarantee{service.AtMostOnce, service.AtLeastOnce, service.ExactlyOnce}},
		"one lost":                 {all[1:], tally{lost: 1}, []service.Guarantee{service.AtMostOnce}},
		"two repeated":             {slices.Concat(all, all[:2]), tally{repeated: 2}, []service.Guarantee{service.AtLeastOnce}},
		"a repeat hides no loss":   {slices.Concat(all[1:], all[1:2]), tally{lost: 1, repeated: 1}, nil},
		"an id that was never due": {slices.Concat(all, []string{"rolled back"}), tally{lost: -1}, nil},
	} {
		got := count(c.ids)
		if got != c.want {
			t.Errorf("%s: counted %+v, want %+v", name, got, c.want)
		}
		for _, guarantee := range []service.Guarantee{service.AtMostOnce, service.AtLeastOnce, service.ExactlyOnce} {
			if kept, want := (promise{guarantee: guarantee}).keptBy(got), slices.Contains(c.allowed, guarantee); kept != want {
				t.Errorf("%s: %s kept = %t, want %t", name, guarantee, kept, want)
			}
		}
	}
}
