package report

import (
	"fmt"
	"math"
)

// Rule is how a target compares medians.
type Rule string

// The rules.
const (
	Times  Rule = "times"   // Of is at least Bound times Peer
	AtMost Rule = "at-most" // Of is at most Bound times Peer
	Within Rule = "within"  // Of is at most Bound more than Peer
	Near   Rule = "near"    // the larger is at most Bound percent more than the smaller
	Under  Rule = "under"   // Of is less than Bound
)

// Figure is a part of each sample that a target may judge in place of its value.
type Figure string

// The figures.
const (
	CPU  Figure = "CPU per record"
	Peak Figure = "peak memory"
)

func (f Figure) of(s Sample) float64 {
	switch f {
	case CPU:
		return s.CPUMicros
	case Peak:
		return s.PeakMiB
	}
	return s.Value
}

// Target is what a contestant is meant to reach.
type Target struct {
	Of    string  `json:"of"`
	Rule  Rule    `json:"rule"`
	Bound float64 `json:"bound"`
	Peer  string  `json:"peer,omitempty"`
	// In is for the rules that compare by a ratio.
	In Figure `json:"in,omitempty"`
}

type verdict struct {
	target, measured string
	met              bool
}

// verdicts judges the targets whose contestants ran.
func (r Row) verdicts() []verdict {
	var verdicts []verdict
	for _, t := range r.Targets {
		of, ran := r.median(t.Of, t.In)
		peer, peerRan := r.median(t.Peer, t.In)
		if ran && (peerRan || t.Peer == "") {
			v := t.judge(of, peer, r.Unit)
			if t.In != "" {
				v.target += ", in " + string(t.In)
			}
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

func (t Target) judge(of, peer float64, unit Unit) verdict {
	switch t.Rule {
	case Times:
		// Rounded down, so that a miss never reads as the bound itself.
		shown := math.Floor(100*of/peer) / 100
		return verdict{fmt.Sprintf("%s at least %g× %s", t.Of, t.Bound, t.Peer), fmt.Sprintf("%.2f×", shown), of/peer >= t.Bound}
	case AtMost:
		shown := math.Ceil(100*of/peer) / 100
		return verdict{fmt.Sprintf("%s at most %g× %s", t.Of, t.Bound, t.Peer), fmt.Sprintf("%.2f×", shown), of/peer <= t.Bound}
	case Within:
		return verdict{fmt.Sprintf("%s within %g %s of %s", t.Of, t.Bound, unit, t.Peer), fmt.Sprintf("%+.1f", of-peer), of-peer <= t.Bound}
	case Near:
		apart := 100 * math.Abs(of-peer) / min(of, peer)
		return verdict{fmt.Sprintf("%s within %g%% of %s", t.Of, t.Bound, t.Peer), fmt.Sprintf("%.1f%%", apart), apart <= t.Bound}
	case Under:
		return verdict{fmt.Sprintf("%s under %g %s", t.Of, t.Bound, unit), short(of), of < t.Bound}
	}
	return verdict{target: fmt.Sprintf("%s by the unknown rule %q", t.Of, t.Rule)}
}
