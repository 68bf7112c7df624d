package history

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Moment is one line of a story. Without a time, it is how things ended.
type Moment struct {
	Time time.Time
	Text string
}

// maxRunsTold keeps the story of a record that was retried for ever short.
const maxRunsTold = 6

type story []Moment

func (s *story) add(at time.Time, format string, args ...any) {
	*s = append(*s, Moment{at, fmt.Sprintf(format, args...)})
}

// Story tells what happened to the event or the process that a violation is about.
func (h History) Story(v Violation) []Moment {
	var timed, ending story
	if v.ID != "" {
		h.tellEvent(v.ID, &timed)
		h.tellResults(v.ID, &ending)
	} else {
		h.tellProcess(v.Process, &timed, &ending)
	}
	if v.Kind == Stuck && len(h.Stalls) > 0 {
		h.tellLastWords(h.Stalls[0].Time, &ending)
	}
	byTime := func(a, b Moment) int { return a.Time.Compare(b.Time) }
	if len(timed) > 0 {
		from, to := slices.MinFunc(timed, byTime).Time, slices.MaxFunc(timed, byTime).Time
		for _, f := range h.Faults {
			if f.From.Before(to) && f.To.After(from) && (v.ID != "" || f.Process == v.Process) {
				timed.add(f.From, "fault: %s", strings.TrimSuffix(f.Name+", in "+f.Process, ", in "))
			}
		}
	}
	slices.SortStableFunc(timed, byTime)
	return append(timed, ending...)
}

func (h History) tellEvent(id string, s *story) {
	for _, send := range h.Sends {
		if send.ID == id {
			s.add(send.Given, "%s is given it to send", send.Process)
			if send.Outcome != Unreported {
				s.add(send.Time, "%s reports it as %s", send.Process, send.Outcome)
			}
		}
	}
	for _, r := range h.Input {
		if r.ID == id {
			s.add(r.Time, "it is written at %d:%d, with key %s", r.Partition, r.Offset, r.Key)
			if !r.SetAside.IsZero() {
				s.add(r.SetAside, "it is set aside in the retry topic")
			}
			h.tellCommits(r, s)
		}
	}
	for _, r := range h.Restores {
		if slices.Contains(r.Effects, id) {
			s.add(r.From, "a restore of the store erases its effect")
		}
	}
	told := 0
	for _, run := range h.Runs {
		if run.ID == id && told < maxRunsTold {
			told++
			h.tellRun(run, s)
		}
	}
}

// tellCommits tells of each commit that crosses r, in either direction.
func (h History) tellCommits(r Record, s *story) {
	past := false
	for _, c := range h.commitsBy(answered) {
		if c.Partition != r.Partition || past == (c.Offset > r.Offset) {
			continue
		}
		if past = !past; past {
			s.add(c.Asked, "%s commits offset %d, past it", c.Process, c.Offset)
		} else {
			s.add(c.Asked, "%s commits offset %d, back before it", c.Process, c.Offset)
		}
	}
}

func (h History) tellRun(run Run, s *story) {
	s.add(run.Began, "%s begins to handle it", run.Process)
	switch {
	case run.Error != "":
		s.add(run.Ended, "%s's handler fails: %s", run.Process, run.Error)
	case !run.Ended.IsZero():
		s.add(run.Ended, "%s's handler succeeds", run.Process)
	default:
		if !run.Effect.IsZero() {
			s.add(run.Effect, "%s's handler does its work", run.Process)
		}
		for _, p := range h.Processes {
			if p.Name == run.Process {
				s.add(p.Ended, "%s %s, with the handler still running", p.Name, p.Fate())
			}
		}
	}
}

func (h History) tellResults(id string, s *story) {
	if len(h.Effects) > 0 {
		s.add(time.Time{}, "its effects in the store: %d", count(h.Effects)[id])
	}
	if len(h.Outputs) > 0 {
		s.add(time.Time{}, "its outputs: %d", count(h.sources())[id])
	}
	if slices.ContainsFunc(h.Letters, func(l Letter) bool { return l.ID == id }) {
		s.add(time.Time{}, "it has a dead letter")
	}
	if h.copies()[id] == 0 {
		s.add(time.Time{}, "a read-committed reader does not find it in the topic")
	}
}

func (h History) tellProcess(name string, timed, ending *story) {
	for _, p := range h.Processes {
		if p.Name != name {
			continue
		}
		timed.add(p.Started, "%s starts", name)
		if !p.Stopped.IsZero() {
			timed.add(p.Stopped, "%s gets SIGTERM", name)
		}
		timed.add(p.Ended, "%s %s", name, p.Fate())
		for line := range strings.Lines(p.Log) {
			ending.add(time.Time{}, "its log: %s", strings.TrimSpace(line))
		}
	}
}

// tellLastWords gives the last log line of each process that was running at a time.
func (h History) tellLastWords(at time.Time, s *story) {
	for _, p := range h.Processes {
		if p.Ended.After(at) && p.Log != "" {
			s.add(time.Time{}, "%s last logged: %s", p.Name, p.Log[strings.LastIndexByte(p.Log, '\n')+1:])
		}
	}
}

// Fate says how the process ended.
func (p Process) Fate() string {
	switch {
	case p.Killed:
		return "is killed"
	case p.Stopped.IsZero():
		return "exits by itself"
	default:
		return "stops"
	}
}
