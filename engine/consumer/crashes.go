package consumer

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// crashes is what a commit says about processes that died while they owned its
// partition. A process cannot report its own death, so each owner commits what
// will be true if it dies, and takes that back when it does not.
type crashes struct {
	deaths   int    // in a row, without progress
	owner    string // the process whose death is counted in advance, or noOwner
	activity activity
	// control is how long the next owner runs no record before it tries a suspect again.
	control  time.Duration
	suspects []suspect // during a try, the last one is its record
}

const noOwner = "-"

// An activity is what the owner was doing, and so what its death would prove.
type activity string

const (
	// working proves nothing about any one record.
	working activity = "working"
	// idling is a control period, in which no record runs. A death clears the suspects.
	idling activity = "idling"
	// trying is a try of one record alone that has just begun, or is taking much memory.
	trying activity = "trying"
	// lingering is such a try that has lasted. A slow handler is an easy target
	// for a kill from outside, so a death counts for less.
	lingering activity = "lingering"
)

// A suspect is a record that was running alone when a process died.
type suspect struct {
	record recordID
	// read is the offset whose try ran the record. It is the record's own unless
	// that was parked, or is a dead letter in a replay.
	read  int64
	blame int
}

type recordID struct {
	partition int32
	offset    int64
}

// The third version of a commit's metadata adds to the text of the others.
const (
	crashesField  = " kgen/3 "
	crashesFormat = "deaths=%d owner=%s activity=%s control=%d"
	suspectField  = " suspect="
	suspectFormat = "%d:%d,%d,%d"
)

// cutCrashes parts a commit's metadata into its crashes and the rest.
func cutCrashes(text string) (c crashes, rest string) {
	rest, own, found := strings.Cut(text, crashesField)
	if !found {
		return crashes{}, text
	}
	if i := strings.Index(own, sinceField); i >= 0 {
		own, rest = own[:i], rest+own[i:]
	}
	fields := strings.Split(own, suspectField)
	var millis int64
	if _, err := fmt.Sscanf(fields[0], crashesFormat, &c.deaths, &c.owner, &c.activity, &millis); err != nil {
		return crashes{}, rest
	}
	c.control = time.Duration(millis) * time.Millisecond
	for _, field := range fields[1:] {
		var s suspect
		if _, err := fmt.Sscanf(field, suspectFormat, &s.record.partition, &s.record.offset, &s.read, &s.blame); err != nil {
			return crashes{}, rest
		}
		c.suspects = append(c.suspects, s)
	}
	return c, rest
}

// addTo returns a commit's metadata with c in it, if c has anything to say.
func (c crashes) addTo(text string) string {
	if c.deaths == 0 && len(c.suspects) == 0 {
		return text
	}
	own := fmt.Appendf(nil, crashesField+crashesFormat, c.deaths, c.owner, c.activity, c.control.Milliseconds())
	for _, s := range c.suspects {
		own = fmt.Appendf(own, suspectField+suspectFormat, s.record.partition, s.record.offset, s.read, s.blame)
	}
	end := strings.Index(text, sinceField) // readers of the other versions need that last
	if end < 0 {
		end = len(text)
	}
	return text[:end] + string(own) + text[end:]
}

func (c crashes) find(record recordID) int {
	return slices.IndexFunc(c.suspects, func(s suspect) bool { return s.record == record })
}
