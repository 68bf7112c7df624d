package rig

import (
	"errors"

	"github.com/kgen/kgen/engine/service"
)

var errBroken = errors.New("the guarantee was broken")

// tally is what a failure did to the deposits.
type tally struct {
	lost     int // below zero if there are ids that should not exist
	repeated int
}

// count tallies ids, which has an entry for each time that a deposit took effect.
func count(ids []string) tally {
	distinct := make(map[string]bool)
	for _, id := range ids {
		distinct[id] = true
	}
	return tally{lost: deposits - len(distinct), repeated: len(ids) - len(distinct)}
}

// promise is what a scenario requires of the tally.
type promise struct {
	guarantee  service.Guarantee
	conclusion string // printed if the promise was kept
	broken     bool   // in a way that the tally does not show
}

// keptBy reports whether t is allowed. More ids than deposits never are: an event
// got out that was refused or rolled back, or a repeat came under a new id.
func (p promise) keptBy(t tally) bool {
	mayLose, mayRepeat := p.guarantee == service.AtMostOnce, p.guarantee == service.AtLeastOnce
	return !p.broken && (t.lost == 0 || t.lost > 0 && mayLose) && (t.repeated == 0 || mayRepeat)
}

// judge prints the tally of ids, with any further lines of it, and then either
// prints the conclusion or returns errBroken.
func (s *stage) judge(ids []string, p promise, further ...string) error {
	t := count(ids)
	s.say("\n   lost      %d\n   repeated  %d", t.lost, t.repeated)
	for _, line := range further {
		s.say("   %s", line)
	}
	s.say("")
	if !p.keptBy(t) {
		return errBroken
	}
	s.say("%s", p.conclusion)
	return nil
}
