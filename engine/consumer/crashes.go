package consumer

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// crashes is the part of a commit's metadata about processes that died while they
// owned the partition. A process cannot report its own death. So each owner commits in
// advance what will be true if it dies, and corrects that once it makes progress or
// hands the partition over. See crashSearch for how it is used.
type crashes struct {
	deaths   int    // in a row, without progress
	owner    string // the process whose death is counted in advance, or noOwner
	activity activity
	// control is the length of the next owner's control period, in which it runs no
	// record at all before it tries a suspect again.
	control  time.Duration
	suspects []suspect // while a record runs alone, it is the last of these
}

const noOwner = "-"

// An activity is what the owner was doing, and so what its death would prove.
type activity string

const (
	// working is normal operation. A death says nothing about any one record.
	working activity = "working"
	// idling is a control period. No record runs, so a death clears the suspects that
	// are not culprits yet.
	idling activity = "idling"
	// trying means that one record runs alone, and has only just begun or is taking
	// much memory. A death is strong evidence against the record.
	trying activity = "trying"
	// lingering means that one record has run alone for longer than lingerAfter. A kill
	// from outside is likely to fall within a slow try, so a death counts for less.
	lingering activity = "lingering"
)

// A suspect is a record that is running alone, or was when a process died. Each such
// death adds to its blame. At culpritBlame it is a culprit, and is no longer run.
type suspect struct {
	record recordID
	// read is the offset of the task that ran the record. That is the record's own
	// offset, unless a version guard had parked the record or it is a dead letter in a
	// replay.
	read  int64
	blame int
}

type recordID struct {
	partition int32
	offset    int64
}

// Version 3 of a commit's metadata adds these fields to the text of version 1, 2 or 5.
const (
	crashesField  = " kgen/3 "
	crashesFormat = "deaths=%d owner=%s activity=%s control=%d"
	suspectField  = " suspect="
	suspectFormat = "%d:%d,%d,%d"
)

// cutCrashes splits a commit's metadata into its crashes and the rest.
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

// addTo returns a commit's metadata with c added, unless c has no deaths and no
// suspects.
func (c crashes) addTo(text string) string {
	if c.deaths == 0 && len(c.suspects) == 0 {
		return text
	}
	own := fmt.Appendf(nil, crashesField+crashesFormat, c.deaths, c.owner, c.activity, c.control.Milliseconds())
	for _, s := range c.suspects {
		own = fmt.Appendf(own, suspectField+suspectFormat, s.record.partition, s.record.offset, s.read, s.blame)
	}
	end := strings.Index(text, sinceField) // readers of versions 1 and 2 need that field last
	if end < 0 {
		end = len(text)
	}
	return text[:end] + string(own) + text[end:]
}

func (c crashes) find(record recordID) int {
	return slices.IndexFunc(c.suspects, func(s suspect) bool { return s.record == record })
}
