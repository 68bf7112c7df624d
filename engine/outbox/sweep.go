package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/sqldb"
)

// SeqHeader is where an external relay must put the seq of a record's row.
const SeqHeader = "kgen_seq"

const (
	// visibleAfter is how long a Sweeper looks for the row of a new record. A database that
	// waits for a replica logs a commit before it shows the rows.
	visibleAfter = 10 * time.Second
	// stalledAfter is how long the oldest row may stay before that is logged.
	stalledAfter = time.Minute
	// maxWarnings bounds the names of missing headers that a Sweeper remembers.
	maxWarnings = 100
)

// Sweeper takes the place of the relays where another program, such as Debezium, sends the
// rows. It sends nothing. It reads the outbox's topics, and deletes each row whose event it
// finds there intact.
//
// Deleting a row in the transaction that inserts it would be cheaper, but would lose events
// in silence whenever that program is missing or set up wrongly. This way the table always
// holds what is unsent, and a Relay can take over at any time.
type Sweeper struct {
	Set    Set
	Client client.Config
	// Group is the consumer group in which the instances share the topics.
	Group string
	// Needed names the headers in which readers look for an id or a type, beyond the usual ones.
	Needed []string

	warned     map[string]bool // the headers that were reported missing
	complained time.Time
}

// Run sweeps until ctx ends.
func (s *Sweeper) Run(ctx context.Context) {
	defer client.Beside(ctx, s.watch)()
	defer client.Beside(ctx, func(ctx context.Context) { s.Set.watchStranded(ctx, s.Client.Log) })()
	for running := true; running; running = client.Sleep(ctx, time.Second) {
		s.complain(ctx, s.consume(ctx))
	}
}

// consume returns when it needs a new client. That one resumes from the last commit.
func (s *Sweeper) consume(ctx context.Context) error {
	var names []string
	for _, o := range s.Set {
		names = append(names, o.Topic)
		// A lease that has run out stops no relay, and tells whose the rows are if the topic is renamed.
		if _, err := o.DB.Exec(ctx, o.DB.Pool, `INSERT INTO kgen_outbox_relay (topic, lease_owner, lease_until) VALUES (?, ?, 0)`+o.DB.IfAbsent("topic"),
			o.Topic, o.Service+ownerSeparator); err != nil {
			return fmt.Errorf("reaching the database: %w", err)
		}
	}
	alive, kill := client.Outlive(ctx, time.Second) // for the last commit, and to leave the group
	defer kill()
	cl, err := s.Client.New(kgo.WithContext(alive), kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(names...), kgo.DisableAutoCommit(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(1<<20), kgo.FetchMaxWait(500*time.Millisecond), kgo.SessionTimeout(2*leaseLength))
	if err != nil {
		return err
	}
	defer cl.Close()
	for ctx.Err() == nil {
		fetches := cl.PollRecords(ctx, batchRows)
		fetches.EachError(func(_ string, _ int32, err error) {
			s.complain(ctx, fmt.Errorf("reading %s as the group %s, to see which rows were sent: %w", strings.Join(names, ", "), s.Group, err))
		})
		if slices.ContainsFunc(fetches.Errors(), func(e kgo.FetchError) bool { return errors.Is(e.Err, kerr.UnknownTopicID) }) {
			return nil // the topic was created again, and a client never adopts its new id
		}
		records := fetches.Records()
		if len(records) == 0 {
			client.Sleep(ctx, idlePause)
			continue
		}
		// The database may be down for long, and a new client each second would keep the group rebalancing.
		for err := s.sweep(ctx, records); err != nil; err = s.sweep(ctx, records) {
			if s.complain(ctx, err); !client.Sleep(ctx, time.Second) {
				return nil
			}
		}
		// A commit that fails, as in a rebalance, only has the records read again.
		_ = cl.CommitRecords(alive, records...)
	}
	return nil
}

// A rowID tells a row from any other. Its number alone does not: a restored database reuses
// numbers, and so does another service's.
type rowID struct {
	seq int64
	id  string
}

// sweep deletes the rows that records were made from.
func (s *Sweeper) sweep(ctx context.Context, records []*kgo.Record) error {
	for _, o := range s.Set {
		sent := make(map[rowID]*kgo.Record)
		for _, r := range records {
			headers := event.Headers(r.Headers)
			if seq, err := strconv.ParseInt(string(headers.Get(SeqHeader)), 10, 64); err == nil && r.Topic == o.Topic {
				sent[rowID{seq, string(headers.Get(event.IDHeader))}] = r
			}
		}
		for began := time.Now(); len(sent) > 0; {
			if err := s.sweepTopic(ctx, o, sent); err != nil {
				return err
			}
			// A row that is missing was usually deleted already.
			maps.DeleteFunc(sent, func(_ rowID, r *kgo.Record) bool {
				return max(time.Since(r.Timestamp), time.Since(began)) > visibleAfter
			})
			if len(sent) > 0 && !client.Sleep(ctx, time.Second) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// sweepTopic takes out of sent each record whose row it finds.
func (s *Sweeper) sweepTopic(ctx context.Context, o Outbox, sent map[rowID]*kgo.Record) error {
	var seqs []any
	for id := range sent {
		seqs = append(seqs, id.seq)
	}
	for len(seqs) > 0 {
		rows, err := o.read(ctx, batchRows, `seq IN (`+sqldb.Placeholders(len(seqs))+`)`, seqs...) // of large rows, only the first few
		if err != nil || len(rows) == 0 {
			return err
		}
		var intact []row
		seen := make(map[int64]bool)
		for _, r := range rows {
			id := rowID{r.seq, r.ID}
			if seen[r.seq] = true; sent[id] == nil {
				continue
			}
			if lost := s.compare(r, sent[id]); lost != "" {
				s.complain(ctx, fmt.Errorf("row %d is kept, because the external relay published event %s to %s with another %s: correct its configuration", r.seq, r.ID, o.Topic, lost))
			} else {
				intact = append(intact, r)
			}
			delete(sent, id)
		}
		if err := o.retire(ctx, intact); err != nil {
			return err
		}
		seqs = slices.DeleteFunc(seqs, func(seq any) bool { return seen[seq.(int64)] })
	}
	return nil
}

// compare names a part of a row's event that a record does not have, and that a reader needs.
// It warns once of any other header that is missing.
func (s *Sweeper) compare(r row, record *kgo.Record) (lost string) {
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	switch {
	case !same(r.Key, record.Key):
		return "key"
	case !same(r.Value, record.Value):
		return "value"
	}
	for _, h := range r.Headers {
		switch {
		case h.Key == event.IDHeader || h.Key == SeqHeader || bytes.Equal(r.Headers.Get(h.Key), event.Headers(record.Headers).Get(h.Key)):
		case h.Key == "type" || strings.HasPrefix(h.Key, "ce_") || slices.Contains(s.Needed, h.Key):
			return "header " + h.Key
		case !s.warned[h.Key] && len(s.warned) < maxWarnings:
			if s.warned == nil {
				s.warned = make(map[string]bool)
			}
			s.warned[h.Key] = true
			s.Client.Log.Warn("the external relay does not publish a header of the outbox's events: give it a column to do so", "header", h.Key, "topic", record.Topic)
		}
	}
	return ""
}

// complain logs at most every ten seconds.
func (s *Sweeper) complain(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && time.Since(s.complained) >= 10*time.Second {
		s.complained = time.Now()
		s.Client.Log.Error("the outbox is held up", "error", err)
	}
}

// watch deletes the rows that were kept for an earlier one, and logs each topic whose oldest row stays.
func (s *Sweeper) watch(ctx context.Context) {
	oldest := make([]int64, len(s.Set))
	for running := true; running; running = client.Sleep(ctx, stalledAfter) {
		for i, o := range s.Set {
			_ = o.retireMarked(ctx) // consume reports an outage of the database
			d := o.depth(ctx)
			if d.Rows > 0 && d.OldestRow == oldest[i] {
				s.Client.Log.Error("the outbox is held up: its oldest row has not been seen in Kafka. Check that the external relay runs and sets the header "+SeqHeader+
					", or unset "+s.Client.Var(relayVariable)+" to have this service send the rows", "topic", o.Topic, "rows", d.Rows, "oldest_row", d.OldestRow)
			}
			oldest[i] = d.OldestRow
		}
	}
}
