package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
)

// Status says when a process last did each thing. A time is zero if it never has.
// Partitions are numbered by probe.Place.
type Status struct {
	Ready, Joined time.Time
	Began         map[int32]time.Time // a handler, by partition
	Committed     map[int32]time.Time // when the commit was asked for
	Listed        map[int32]time.Time // likewise, for one that lists finished records
	Reported      time.Time           // any outcome of a send
	Accepted      time.Time           // one that is acknowledged, spooled or enqueued
	Spooled       time.Time
	Tampered      time.Time
	Held          time.Time
	Holds         map[int32]time.Time // of a handler, by partition

	HeldAt  map[int32]int64 // the offset of each of Holds
	Offsets map[int32]int64 // that it last committed
	// Deferred has each partition's last call that asked for a later retry.
	Deferred map[int32]history.Run
	Runs     int
	Unsent   int // events that it was given, and has not reported on
}

// HeldSince returns the partitions in which a handler has been blocked since a time.
func (s Status) HeldSince(since time.Time) []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Holds)), func(partition int32) bool { return !s.Holds[partition].After(since) })
}

// A journal turns a process's notes into its part of the history.
type journal struct {
	process string
	status  Status
	runs    []history.Run
	commits []history.Commit
	sends   []history.Send
	queued  []history.Queued

	numbered map[uint64]int // indexes into runs
	unsent   map[string]int // and into sends
}

func newJournal(process string) journal {
	return journal{
		process: process, numbered: make(map[uint64]int), unsent: make(map[string]int),
		status: Status{
			Began: make(map[int32]time.Time), Holds: make(map[int32]time.Time),
			Committed: make(map[int32]time.Time), Offsets: make(map[int32]int64),
			Listed: make(map[int32]time.Time), Deferred: make(map[int32]history.Run), HeldAt: make(map[int32]int64),
		},
	}
}

func (j *journal) snapshot() Status {
	s := j.status
	s.Began, s.Holds, s.Committed, s.Offsets = maps.Clone(s.Began), maps.Clone(s.Holds), maps.Clone(s.Committed), maps.Clone(s.Offsets)
	s.Listed, s.Deferred, s.HeldAt = maps.Clone(s.Listed), maps.Clone(s.Deferred), maps.Clone(s.HeldAt)
	return s
}

func (j *journal) give(events []probe.Event, batch int) {
	for _, e := range events {
		j.unsent[e.Payload.ID] = len(j.sends)
		j.sends = append(j.sends, history.Send{
			Record: history.Record{ID: e.Payload.ID, Key: e.Key}, Process: j.process, Batch: batch, Given: time.Now(),
		})
	}
	j.status.Unsent = len(j.unsent)
}

func (j *journal) enter(n probe.Note) {
	at := time.Unix(0, n.Time)
	switch n.Step {
	case probe.Ready:
		j.status.Ready = at
	case probe.Joined:
		j.status.Joined = at
	case probe.Tampered:
		j.status.Tampered = at
	case probe.Held:
		if j.status.Held = at; n.ID != "" {
			j.status.Holds[n.Partition], j.status.HeldAt[n.Partition] = at, n.Offset
		}
	case probe.Began:
		j.numbered[n.Run] = len(j.runs)
		j.runs = append(j.runs, history.Run{
			Process: j.process, ID: n.ID, Route: n.Route, Decoding: n.Decoding, Partition: n.Partition, Offset: n.Offset, Began: at,
			Attempt: n.Attempt, Deferral: n.Deferral,
		})
		j.status.Began[n.Partition], j.status.Runs = at, len(j.runs)
	case probe.Effect:
		j.runs[j.numbered[n.Run]].Effect = at
	case probe.Ended:
		run := &j.runs[j.numbered[n.Run]]
		if run.Ended, run.Error = at, n.Error; run.Deferral > 0 {
			j.status.Deferred[run.Partition] = *run
		}
	case probe.Returned:
		for _, run := range n.Runs {
			j.runs[j.numbered[run]].Returned = at
		}
	case probe.Committed:
		asked := time.Unix(0, n.Asked)
		for partition, offset := range n.Offsets {
			j.commits = append(j.commits, history.Commit{Process: j.process, Partition: partition, Offset: offset, Asked: asked, Answered: at})
			j.status.Committed[partition], j.status.Offsets[partition] = asked, offset
			if slices.Contains(n.Listing, partition) {
				j.status.Listed[partition] = asked
			}
		}
	case probe.Queued:
		j.queued = append(j.queued, history.Queued{Partition: n.Partition, Data: n.Data, Time: at})
	case probe.Sent:
		j.report(n, at)
	}
}

func (j *journal) report(n probe.Note, at time.Time) {
	i, awaited := j.unsent[n.ID]
	if !awaited {
		return
	}
	delete(j.unsent, n.ID)
	s := &j.sends[i]
	s.Outcome, s.Error, s.Partition, s.Offset, s.Time = history.Outcome(n.Outcome), n.Error, n.Partition, n.Offset, at
	j.status.Unsent, j.status.Reported = len(j.unsent), at
	if s.Safe() || n.Outcome == probe.Enqueued {
		j.status.Accepted = at
	}
	if s.Outcome == history.Spooled {
		j.status.Spooled = at
	}
}
