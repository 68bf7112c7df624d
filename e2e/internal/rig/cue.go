package rig

import (
	"crypto/rand"
	"encoding/json"
	"os"

	"github.com/kgen/kgen/e2e/internal/probe"
)

// Cue turns a probe's rules on and off while an instance runs.
type Cue struct {
	// File is for a rule's While.
	File string

	rig *Rig
}

// NewCue returns a cue that is on.
func (r *Rig) NewCue() Cue {
	r.t.Helper()
	c := Cue{File: r.path("cue-" + rand.Text()), rig: r}
	c.On()
	return c
}

// On makes the cue's rules apply.
func (c Cue) On() {
	c.rig.t.Helper()
	c.rig.must(os.WriteFile(c.File, nil, 0o644), "turn a cue on")
}

// Off ends the cue's rules, and releases the handlers that they hold.
func (c Cue) Off() {
	c.rig.t.Helper()
	c.rig.must(os.Remove(c.File), "turn a cue off")
}

// Rules returns the variable that gives a probed instance its rules.
func Rules(rules ...probe.Rule) string {
	text, _ := json.Marshal(rules) // Strings and numbers always encode.
	return probe.RulesVar + "=" + string(text)
}
