package consumer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Status is what one instance is doing.
type Status struct {
	Lag        int64             `json:"lag"`
	Oldest     *Unfinished       `json:"oldest_unfinished"` // of all partitions, or nil
	Partitions []PartitionStatus `json:"partitions"`        // those that it owns
	Records    map[Outcome]int64 `json:"records"`           // finished since it started
	Retries    int64             `json:"retries"`
	Timings    Timings           `json:"-"`
	// Rollbacks counts the times that it found its store behind.
	Rollbacks int64 `json:"store_rollbacks,omitempty"`
}

// PartitionStatus is one partition's part of a Status.
type PartitionStatus struct {
	Partition int32       `json:"partition"`
	Committed int64       `json:"committed"` // before the first commit, where it began
	End       int64       `json:"end"`
	Lag       int64       `json:"lag"`
	Paused    bool        `json:"paused"` // its window is full
	Oldest    *Unfinished `json:"oldest_unfinished"`
	// Deaths counts the owners in a row that have died without progress.
	Deaths int `json:"deaths,omitempty"`
	// OneAtATime is set while its records run alone, to find one that kills the
	// process.
	OneAtATime bool `json:"one_at_a_time,omitempty"`
	// Waiting is nil without durable retries.
	Waiting *Waiting `json:"waiting,omitempty"`
}

// Unfinished is a record that holds back its partition's commit.
type Unfinished struct {
	Partition int32   `json:"partition"`
	Offset    int64   `json:"offset"`
	Key       string  `json:"key"`
	Age       float64 `json:"age_seconds"` // since its first try
	Stuck     bool    `json:"stuck"`
	Running   bool    `json:"running"`
	Failures  int     `json:"failures"`
	Error     string  `json:"error,omitempty"`
}

// Status returns what the instance is doing. The caller supplies the partitions' end
// offsets, since the consumer does not fetch a paused partition. For one that is not
// in ends, Status uses the last end that it knew.
func (c *Consumer) Status(ends kadm.ListedOffsets) Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{Partitions: []PartitionStatus{}, Records: maps.Clone(c.counters.others), Retries: c.counters.retries, Timings: c.counters.timings}
	status.Records[Handled], status.Rollbacks = c.counters.handled, c.rollbacks.Load()
	if c.cfg.Retries.Queue != nil {
		status.Records[SetAside] = c.tracker.setAsides
	}
	for _, p := range slices.SortedFunc(maps.Keys(c.tracker.windows), TopicPartition.compare) {
		w := c.tracker.windows[p]
		if end, found := ends.Lookup(p.Topic, p.Partition); found && end.Err == nil {
			w.end = end.Offset
		}
		row := PartitionStatus{Partition: p.Partition, Committed: w.began.Offset, End: max(w.end, w.next), Paused: w.paused, Oldest: c.oldest(w)}
		if w.committed.seq > 0 {
			row.Committed = w.committed.Offset
		}
		row.Deaths, row.OneAtATime = w.crashSearch.deathsAt(row.Committed), w.crashSearch.isolating
		row.Lag, row.Waiting = max(0, row.End-row.Committed), w.queue.status()
		status.Lag += row.Lag
		if row.Oldest != nil && (status.Oldest == nil || row.Oldest.Age > status.Oldest.Age) {
			status.Oldest = row.Oldest
		}
		status.Partitions = append(status.Partitions, row)
	}
	return status
}

// oldest returns the record that w's commit waits for, or nil. The caller holds mu.
func (c *Consumer) oldest(w *window) *Unfinished {
	r := cmp.Or(w.refusal, w.unreadable)
	if q := w.queue; r == nil && q != nil && q.trouble != nil && time.Since(q.trouble.since) >= c.cfg.StuckAfter {
		r = q.trouble
	}
	if r != nil {
		return &Unfinished{
			Partition: w.Partition, Offset: r.offset, Age: time.Since(r.since).Seconds(), Stuck: true, Failures: r.failures, Error: r.cause,
		}
	}
	t := c.tracker.blocker(w)
	if t == nil {
		return nil
	}
	age, record := t.started.age(), t.current()
	u := &Unfinished{
		Partition: record.Partition, Offset: record.Offset, Key: fmt.Sprintf("%.200s", record.Key),
		Age: age.Seconds(), Stuck: age >= c.cfg.StuckAfter, Running: t.state == running,
	}
	u.Failures, u.Error = t.failures()
	if u.Stuck {
		u.Error = cmp.Or(u.Error, notReturned)
	}
	return u
}
