package e2e

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// someWork keeps handlers busy for long enough that faults meet them.
var someWork = probe.Rule{Do: probe.Work, Time: 2 * time.Millisecond}

// slowWork keeps several records in flight at every moment of a load.
var slowWork = rig.Rules(probe.Rule{Do: probe.Work, Time: 60 * time.Millisecond})

// depositRange returns deposits from up to but not including to.
func depositRange(from, to int) []rig.Deposit {
	var deposits []rig.Deposit
	for n := from; n < to; n++ {
		deposits = append(deposits, rig.Nth(n))
	}
	return deposits
}

func depositIDs(deposits []rig.Deposit) []string {
	var ids []string
	for _, d := range deposits {
		ids = append(ids, d.ID)
	}
	return ids
}

// noise returns n characters that compression barely shrinks.
func noise(n int) string {
	var text strings.Builder
	for text.Len() < n {
		text.WriteString(rand.Text())
	}
	return text.String()[:n]
}
