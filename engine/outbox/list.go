package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/kgen/kgen/engine/event"
)

// notSeen is the error that a listing gives each row that is left to an external relay.
const notSeen = "the external relay has not been seen to publish it intact"

// listed is one line of a listing.
type listed struct {
	Seq int64  `json:"seq"`
	ID  string `json:"id"`
	// Topic is the name in Kafka.
	Topic string `json:"topic"`
	// Error is empty for a row that only waits behind another of its key.
	Error string `json:"error,omitempty"`
	event.Listed
}

// ListHeld writes a JSON line for each row that is held or stranded, a topic at a time.
func (s Set) ListHeld(ctx context.Context, out io.Writer) error {
	stranded, _, err := s.abandoned(ctx)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for i, o := range slices.Concat(s, stranded) {
		if err := o.list(ctx, lines, i >= len(s)); err != nil {
			return err
		}
	}
	return nil
}

// stuck returns the SQL condition for the rows of a topic that ListHeld shows.
func (o Outbox) stuck(stranded bool) string {
	if stranded || o.External {
		return `held_lane >= 0`
	}
	return `held_lane > 0`
}

func (o Outbox) list(ctx context.Context, lines *json.Encoder, stranded bool) error {
	for last := (row{}); ; {
		rows, err := o.read(ctx, batchRows, o.stuck(stranded)+` AND (held_lane > ? OR held_lane = ? AND seq > ?)`, last.heldLane, last.heldLane, last.seq)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, last = range rows {
			line := listed{last.seq, last.ID, o.Topic, last.heldFor, event.List(last.Key, last.Value)}
			if stranded {
				line.Error = notDeclared
			} else if o.External {
				line.Error = notSeen
			}
			if err := lines.Encode(line); err != nil {
				return err
			}
		}
	}
}

// Discard deletes a row that ListHeld shows. Its event is then never published.
func (s Set) Discard(ctx context.Context, seq int64) error {
	stranded, _, err := s.abandoned(ctx)
	if err != nil {
		return err
	}
	for i, o := range slices.Concat(s, stranded) {
		n, err := o.DB.Exec(ctx, o.DB.Pool, `DELETE FROM kgen_outbox WHERE aggregatetype = ? AND `+o.stuck(i >= len(s))+` AND seq = ?`, o.Topic, seq)
		if err != nil || n > 0 {
			return err
		}
	}
	return fmt.Errorf("the outbox has no held row %d: outbox list shows those that it has", seq)
}
