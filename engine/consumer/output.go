package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Output is an Attempt's outputs, with the position of its record.
type Output struct {
	Data []byte
	Position

	seq uint64 // of its task
}

// OutputError is the error of a commit that failed on one output.
type OutputError struct {
	Output
	Err error
	// Instead is set if the record is at fault. It returns what is to take the place
	// of Data, and any further outcome that the record then has.
	Instead func(context.Context) ([]byte, Outcome, error)
}

func (e *OutputError) Error() string { return e.Err.Error() }
func (e *OutputError) Unwrap() error { return e.Err }

// stopBefore moves the mark of an output's partition back to just before its
// record, and drops the mark if nothing is then left of it.
func stopBefore(marks []mark, output Output) []mark {
	i := slices.IndexFunc(marks, func(m mark) bool { return m.window.TopicPartition == output.TopicPartition() })
	m := &marks[i]
	m.at = position{output.seq - 1, kgo.EpochOffset{Epoch: -1, Offset: output.Offset}}
	m.outputs = m.outputs[:slices.IndexFunc(m.outputs, func(o Output) bool { return o.seq == output.seq })]
	if len(m.outputs) == 0 {
		return slices.Delete(marks, i, i+1)
	}
	return marks
}

// dealWith replaces a refused output if it can, and otherwise makes its partition
// wait. The caller holds s.committing.
func (s *Session) dealWith(refused *OutputError) {
	var (
		data    []byte
		outcome Outcome
		err     error
	)
	if refused.Instead != nil {
		data, outcome, err = refused.Instead(s.alive)
	}
	cause := errors.Join(refused, err)

	s.mu.Lock()
	w := s.tracker.windows[refused.TopicPartition()]
	replaced := w != nil && data != nil && w.replace(refused.seq, data)
	if replaced && outcome != "" {
		s.counters.count(outcome)
	} else if w != nil && !replaced {
		w.refuse(refused.Offset, cause.Error(), time.Now(), s.cfg.Backoff, s.cfg.MaxBackoff)
	}
	s.mu.Unlock()

	if !replaced {
		s.log.Error("record is stuck", "topic", refused.Topic, "partition", refused.Partition, "offset", refused.Offset, "error", cause)
		return
	}
	s.commitAgain.Store(true)
	signal(s.commitNow)
}
