package history

import "time"

type position struct {
	partition int32
	offset    int64
}

func (r Record) position() position { return position{r.Partition, r.Offset} }
func (r Run) position() position    { return position{r.Partition, r.Offset} }

// A piece is what the service has to do once: a record or, under dedupe, an event.
type piece struct {
	id string
	position
}

func (h History) piece(r Record) piece {
	if h.Deduped {
		return piece{id: r.ID}
	}
	return piece{position: r.position()}
}

// work is how a piece went. A time is zero if it never came.
type work struct {
	began    time.Time // its first run
	done     time.Time // its first effect or, for poison, its first failure
	runs     int
	effects  int
	failures int
}

func (h History) work() map[piece]work {
	records, all := h.records(), make(map[piece]work, len(h.Input))
	for _, run := range h.Runs {
		r, known := records[run.position()]
		if !known {
			continue
		}
		w := all[h.piece(r)]
		w.runs++
		if run.Error != "" {
			w.failures++
		}
		w.began = earliest(w.began, run.Began)
		if !run.Effect.IsZero() {
			w.effects++
			w.done = earliest(w.done, run.Effect)
		} else if r.Poison {
			w.done = earliest(w.done, run.Ended)
		}
		all[h.piece(r)] = w
	}
	return all
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (h History) records() map[position]Record {
	records := make(map[position]Record, len(h.Input))
	for _, r := range h.Input {
		records[r.position()] = r
	}
	return records
}

// firsts returns the first record of each event.
func (h History) firsts() map[string]Record {
	first := make(map[string]Record, len(h.Input))
	for _, r := range h.Input {
		if _, seen := first[r.ID]; !seen {
			first[r.ID] = r
		}
	}
	return first
}

// pieces returns the first record of each piece, in the order of Input. An event
// under a reused id is no work, nor is one that no handler is for.
func (h History) pieces() []Record {
	work := keep(h.Input, func(r Record) bool { return !r.Ignored && !r.Unknown && !r.Foreign })
	if !h.Deduped {
		return work
	}
	first := h.firsts()
	return keep(work, func(r Record) bool { return first[r.ID].position() == r.position() && r.Reuses == "" })
}

// committed reports whether the group's offset is beyond r.
func (h History) committed(r Record) bool {
	return h.Reached == nil || r.Offset < h.Reached[r.Partition]
}

// passed reports whether the service will never read r again. A run ends with no
// record waiting in the retry topic, unless it has stalled.
func (h History) passed(r Record) bool {
	return h.committed(r) && (r.SetAside.IsZero() || len(h.Stalls) == 0)
}

// parking returns the events that came before an earlier version of their key.
// The value says whether the group never got to all of those.
func (h History) parking() map[string]bool {
	type version struct {
		key    string
		number int64
	}
	current, waiting, parked := map[string]int64{}, map[version]string{}, map[string]bool{}
	for _, r := range h.Input {
		switch {
		case r.Poison || !h.passed(r) || r.Version <= current[r.Key]:
		case r.Version > current[r.Key]+1:
			waiting[version{r.Key, r.Version}], parked[r.ID] = r.ID, true
		default:
			for current[r.Key]++; waiting[version{r.Key, current[r.Key] + 1}] != ""; current[r.Key]++ {
				parked[waiting[version{r.Key, current[r.Key] + 1}]] = false
			}
		}
	}
	return parked
}
