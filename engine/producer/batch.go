package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/event"
)

// Batcher writes batches of events, each in one Kafka transaction: a reader at
// read_committed sees all of a batch or none, whatever topics it spans. It is safe for concurrent use.
type Batcher struct {
	cfg          Config
	id           string
	timeout      time.Duration
	destinations []Destination
	topics       event.Topics
	watcher      *availability.Watcher

	alive context.Context // ends when Close runs out of time
	abort context.CancelFunc

	turn   chan struct{} // holds a token while a batch or Close is under way
	client *kgo.Client   // nil before the first batch, and after any failure
	kill   context.CancelFunc
	closed bool
}

// NewBatcher returns a batcher with a transactional id, which no other live
// process may have. It connects on the first batch.
func NewBatcher(cfg Config, id string, timeout time.Duration) *Batcher {
	watcher := availability.NewWatcher(cfg.Client.Writes.Partitioner, 0)
	cfg.Client.Writes.Partitioner = watcher
	b := &Batcher{
		cfg: cfg, id: id, timeout: timeout,
		destinations: cfg.Destinations(), topics: cfg.Topics(), watcher: watcher, turn: make(chan struct{}, 1),
	}
	b.alive, b.abort = context.WithCancel(context.Background())
	return b
}

// SendBatch writes events and returns a result for each, all with one outcome.
// The error is nil only if that is Acknowledged. Batches go one at a time; ctx
// bounds the wait for a turn, and the transaction's timeout the rest.
func (b *Batcher) SendBatch(ctx context.Context, events []event.Event) ([]Result, error) {
	records, results, spans, err := b.prepare(ctx, events)
	outcome := Failed
	if err == nil && len(records) > 0 {
		outcome, err = b.send(ctx, records)
	}
	b.cfg.Tally.add(outcome, len(results))
	for i := range results {
		results[i].Outcome, results[i].Retryable = outcome, err != nil && !refused(err) && !errors.Is(err, ErrClosed)
		if err == nil {
			results[i].Partition, results[i].Offset = records[i].Partition, records[i].Offset
		}
		spans[i].End(results[i], err)
	}
	return results, err
}

func (b *Batcher) prepare(ctx context.Context, events []event.Event) (records []*kgo.Record, results []Result, spans []Span, err error) {
	size, spans := 0, make([]Span, len(events))
	for i, e := range events {
		place, undeclared := b.topics.Index(e.Topic)
		to := b.destinations[place]
		if undeclared != nil {
			to = Destination{Name: e.Topic}
		} else {
			spans[i] = b.cfg.trace(ctx, to.Topic, &e)
		}
		e, stampErr := e.Identified(to.Stamp)
		r := e.Record(to.Topic)
		records, results = append(records, r), append(results, Result{ID: e.ID, Topic: to.Name, Partition: -1, Offset: -1})
		size += event.Size(r)
		if bad := cmp.Or(undeclared, stampErr, event.CheckSize(r, b.cfg.MaxRecordBytes)); bad != nil && err == nil {
			err = fmt.Errorf("%w: number %d of the batch: %w", ErrInvalid, i+1, bad)
		}
	}
	return records, results, spans, cmp.Or(err, b.CheckSize(len(events), size))
}

// CheckSize returns an error if a batch would be too large.
func (b *Batcher) CheckSize(events, bytes int) error {
	if events > b.cfg.BufferRecords || bytes > b.cfg.BufferBytes {
		return fmt.Errorf("%w: its batch is over %d events or %d bytes (producer.buffer_records, producer.buffer_bytes)",
			ErrInvalid, b.cfg.BufferRecords, b.cfg.BufferBytes)
	}
	return nil
}

func (b *Batcher) send(ctx context.Context, records []*kgo.Record) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Failed, err
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return Failed, ctx.Err()
	}
	if b.closed {
		return Failed, ErrClosed
	}
	if err := b.connect(); err != nil {
		return Failed, err
	}
	if err := b.checkPartitions(records); err != nil {
		return Failed, err
	}

	// No timeout ends a transaction's sends, but closing their client does.
	expiry := time.AfterFunc(b.timeout, b.kill)
	outcome, err := transact(b.client, records)
	if !expiry.Stop() || err != nil {
		// The next client's claim of the id settles whatever this one left open.
		b.disconnect()
	}
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		err = fmt.Errorf("%w: give each process its own %s", err, b.cfg.Client.Var("KAFKA_TRANSACTIONAL_ID"))
	}
	if err != nil {
		return outcome, fmt.Errorf("sending a batch to %s: %w", strings.Join(topicsOf(records), ", "), err)
	}
	return outcome, nil
}

// checkPartitions keeps a transaction off a partition that is down. Kafka could
// not even abort it, and until then the transactional id could begin no other.
func (b *Batcher) checkPartitions(records []*kgo.Record) error {
	watched := make([]*availability.Topic, len(b.topics))
	for i, t := range b.topics {
		watched[i] = b.watcher.Topic(t.InKafka)
	}
	availability.RefreshAll(b.client.Context(), b.client, watched, time.Second)
	status, allDown := make(map[string]availability.Status), true
	for i, t := range b.topics {
		s := watched[i].Status()
		status[t.InKafka], allDown = s, allDown && len(s.Down) == s.Partitions
	}
	if allDown {
		return nil // no other batch could go either, so this one may as well wait
	}
	for _, r := range records {
		s := status[r.Topic]
		if err := cmp.Or(s.Missing, b.watcher.Topic(r.Topic).Check(r, s)); err != nil {
			return fmt.Errorf("sending a batch to %s: %w", r.Topic, err)
		}
	}
	return nil
}

func topicsOf(records []*kgo.Record) (topics []string) {
	for _, r := range records {
		if !slices.Contains(topics, r.Topic) {
			topics = append(topics, r.Topic)
		}
	}
	return topics
}

func transact(cl *kgo.Client, records []*kgo.Record) (Outcome, error) {
	ctx := cl.Context()
	if err := cl.BeginTransaction(); err != nil {
		return Failed, err
	}
	// The client would commit with a refused record missing.
	if err := cl.ProduceSync(ctx, records...).FirstErr(); err != nil {
		_ = cl.EndTransaction(ctx, kgo.TryAbort) // only so that readers need not wait for its timeout
		return Failed, err
	}
	if err := cl.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return Unknown, err
	}
	return Acknowledged, nil
}

func (b *Batcher) connect() (err error) {
	if b.client != nil {
		return nil
	}
	var alive context.Context
	alive, b.kill = context.WithCancel(b.alive)
	b.client, err = b.cfg.Client.New(
		kgo.WithContext(alive),
		kgo.TransactionalID(b.id),
		kgo.TransactionTimeout(b.timeout),
		kgo.MaxBufferedRecords(b.cfg.BufferRecords),
		kgo.ProducerBatchMaxBytes(int32(b.cfg.MaxRecordBytes+event.BatchOverhead)),
	)
	if err != nil {
		b.kill()
		return err
	}
	context.AfterFunc(alive, b.client.Close)
	return nil
}

func (b *Batcher) disconnect() {
	if b.client != nil {
		b.kill()
		b.client = nil
	}
}

// Close waits for the batch under way until ctx ends, and then fails it.
func (b *Batcher) Close(ctx context.Context) error {
	select {
	case b.turn <- struct{}{}:
	case <-ctx.Done():
		b.abort()
		b.turn <- struct{}{}
	}
	defer func() { <-b.turn }()
	b.closed = true
	b.disconnect()
	return nil
}
