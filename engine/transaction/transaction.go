// Package transaction commits a consumer's offsets and its outputs in one Kafka
// transaction.
//
// Handlers run outside of it: their outputs wait in memory until the commit
// that covers their input. So a transaction holds only finished records, is
// open for milliseconds, and can be tried again without running a handler again.
package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
)

// Config configures a consumer's transactions.
type Config struct {
	Client client.Config
	// ID must differ between live instances. If it is the same after a
	// restart, the old process's open transaction is aborted at once instead of
	// holding up the group until its Timeout.
	ID      string
	Timeout time.Duration
	// OutputTopics are those of the handlers' events. Any other holds dead letters.
	OutputTopics   []string
	MaxRecordBytes int
	// Group is the service's, in a replay too.
	Group string
	// Letters names the dead-letter topics, and Receipts is the topic of a replay's receipts.
	Letters  deadletter.Pattern
	Receipts string
	// Block makes a record whose output is refused wait, not fail.
	Block bool
	// Replay is set while dead letters are replayed. A record whose output is refused
	// then always fails, however many others do.
	Replay bool
	// Unfenced is set for a consumer outside a group. A broker would accept its
	// plain commit however late that came, so every commit is a transaction.
	Unfenced bool
}

// Wrap returns a Join whose member commits through transactions.
func (cfg Config) Wrap(join consumer.Join) consumer.Join {
	return func(ctx context.Context, s *consumer.Session) (consumer.Member, error) {
		m, err := cfg.open(ctx)
		if err != nil {
			return nil, err
		}
		if m.Member, err = join(ctx, s); err != nil {
			m.close()
			return nil, err
		}
		return m, nil
	}
}

// open claims the id. That settles the transaction that a predecessor left
// open, so it must come before the group's offsets are read. A replay claims it only once
// it has something to write, or it would fence another that it is meant to wait for. It
// waits for a crashed one's transaction to time out instead.
func (cfg Config) open(ctx context.Context) (*member, error) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 5) // later ones name topics by id
	if cfg.Unfenced {
		versions = kversion.V3_9_0() // later versions raise the epoch at each EndTxn, and the client would miss ours
	}
	watcher := availability.NewWatcher(cfg.Client.Writes.Partitioner, 0)
	writer := cfg.Client
	writer.Writes.Partitioner = watcher
	alive, kill := context.WithCancel(context.Background())
	cl, err := writer.New(
		kgo.WithContext(alive),
		kgo.MaxVersions(versions),
		kgo.TransactionalID(cfg.ID),
		kgo.TransactionTimeout(cfg.Timeout),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if slices.Contains(cfg.OutputTopics, topic) {
				return int32(cfg.MaxRecordBytes + event.BatchOverhead)
			}
			return deadletter.MaxBytes
		}),
	)
	if err != nil {
		kill()
		return nil, err
	}
	m := &member{
		cfg: cfg, producer: cl, kill: kill, watcher: watcher,
		chunkBytes: deadletter.BatchBytes,
		outputs:    make(map[string]*outputTopic),
	}
	for _, name := range cfg.OutputTopics {
		m.outputs[name] = &outputTopic{refused: make(map[consumer.Position]bool)}
	}
	if cfg.Replay {
		return m, nil
	}
	if err := m.claim(ctx); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *member) claim(ctx context.Context) error {
	_, _, err := m.producer.ProducerID(ctx)
	switch m.claimed = err == nil; {
	case m.claimed:
		return nil
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Errorf("%w: check %s, or %w", consumer.ErrFatal, m.cfg.Client.Var("KAFKA_TRANSACTIONAL_ID"), client.Needing(acl.Write, acl.TransactionalID(m.cfg.ID), err))
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return fmt.Errorf("%w: keep transaction.timeout within the brokers' transaction.max.timeout.ms: %w", consumer.ErrFatal, err)
	}
	return fmt.Errorf("claiming transactional id %s: %w; %w", m.cfg.ID, err, consumer.ErrRejoin)
}

type member struct {
	consumer.Member
	cfg      Config
	producer *kgo.Client
	claimed  bool
	kill     context.CancelFunc
	watcher  *availability.Watcher
	chunk    chunk
	// chunkBytes is how much is sent at once, and so the largest batch.
	chunkBytes int
	// A broker refuses a whole batch for one record in it. To find that record, the
	// next try sends at most suspectBytes at once, from the output suspect on.
	suspect      *consumer.Output
	suspectBytes int

	outputs map[string]*outputTopic
}

func (m *member) Commit(ctx context.Context, point consumer.Checkpoint) error {
	if len(point.Outputs) == 0 && !m.cfg.Unfenced {
		return m.Member.Commit(ctx, point)
	}
	if !m.claimed {
		if err := m.claim(ctx); err != nil {
			return err
		}
	}
	defer func() { m.suspect = nil }()
	for {
		if err := m.commit(ctx, point); !errors.Is(err, errSplit) || errors.Is(err, consumer.ErrRejoin) || errors.Is(err, consumer.ErrFatal) {
			return err
		}
	}
}

func (m *member) commit(ctx context.Context, point consumer.Checkpoint) error {
	topics := m.topicsOf(point.Outputs)
	down := m.refresh(ctx, topics, statusMaxAge)
	if down > 0 {
		if err := m.firstBlocked(point.Outputs); err != nil {
			return err
		}
	}

	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, m.cfg.Timeout)
	defer cancel()
	// Some of the client's waits end only when the client is closed.
	defer context.AfterFunc(ctx, m.close)()

	aborted, err := m.transact(ctx, point, topics, down)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicID): // only a new client can write to the new topic
		m.cfg.Client.ReportLoss("data loss: a topic was deleted or created again", "error", err)
		return fmt.Errorf("%w; %w", err, consumer.ErrRejoin)
	case aborted && ctx.Err() == nil && !errors.Is(err, errUnanswered):
		return fmt.Errorf("transaction aborted, and will be tried again: %w", err)
	case fenced(err) && time.Since(began) < m.cfg.Timeout: // a broker also fences one that overruns
		return fmt.Errorf("%w: another process has taken transactional id %s; give each instance its own %s (%w)",
			consumer.ErrFatal, m.cfg.ID, m.cfg.Client.Var("KAFKA_TRANSACTIONAL_ID"), err)
	default:
		// It may have committed. Sending the outputs again could double them.
		return fmt.Errorf("the transaction's outcome is unknown: %w; %w", err, consumer.ErrRejoin)
	}
}

// transact reports whether the transaction is known to have been aborted.
func (m *member) transact(ctx context.Context, point consumer.Checkpoint, topics []*availability.Topic, down int) (aborted bool, err error) {
	if len(point.Outputs) == 0 {
		return false, m.commitOffsetsAlone(ctx, point)
	}
	if err := m.producer.BeginTransaction(); err != nil {
		return false, err
	}
	for _, topic := range m.outputs {
		topic.written = false
	}
	if err = m.produceWatched(ctx, point, topics, down); err == nil {
		err = m.addOffsets(ctx, point)
	}
	if err == nil {
		for _, topic := range m.outputs {
			if topic.written {
				topic.verdicts.Accept()
			}
		}
		return false, m.producer.EndTransaction(ctx, kgo.TryCommit)
	}
	// Aborting would make the client claim the id again.
	if fenced(err) {
		return false, err
	}
	abortErr := m.producer.EndTransaction(ctx, kgo.TryAbort)
	return abortErr == nil, errors.Join(err, abortErr)
}

// produce returns nil only if every output was written. The client would
// commit a transaction with a refused record in it, and lose that output.
func (m *member) produce(ctx context.Context, point consumer.Checkpoint) error {
	outputs, limit := point.Outputs, m.chunkBytes
	for i := range outputs {
		if &outputs[i] == m.suspect {
			if err := m.send(ctx, point); err != nil {
				return err
			}
			limit = m.suspectBytes
		}
		for packed, added := outputs[i].Data, false; len(packed) > 0; {
			if packed, added = m.chunk.add(packed, &outputs[i], limit); added {
				continue
			}
			if err := m.send(ctx, point); err != nil {
				return err
			}
		}
	}
	return m.send(ctx, point)
}

// send writes the chunk, and empties it.
func (m *member) send(ctx context.Context, point consumer.Checkpoint) error {
	defer m.chunk.reset()
	records := make([]*kgo.Record, len(m.chunk.records))
	for i := range records {
		records[i] = &m.chunk.records[i]
	}
	// Results come in the order of completion, so the first is the cause.
	var last string
	for _, result := range m.producer.ProduceSync(ctx, records...) {
		if result.Err != nil {
			return m.refuse(point, records, result)
		}
		if name := result.Record.Topic; name != last && m.outputs[name] != nil {
			m.outputs[name].written, last = true, name
		}
	}
	return nil
}

func fenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch)
}

func (m *member) Leave(ctx context.Context) {
	m.Member.Leave(ctx)
	m.close()
}

func (m *member) close() {
	m.kill()
	m.producer.Close()
}
