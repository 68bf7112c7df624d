package producer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
)

// sender is the transport that owns a Kafka client.
type sender struct {
	client  *kgo.Client
	ctx     context.Context
	cancel  context.CancelFunc
	writes  *writeLog
	cfg     client.Config
	monitor *monitor
	noAcks  bool // acks=0: the brokers do not answer

	flights []*flight // as many as the largest round has needed
	pending sync.WaitGroup
}

// A flight is a send while the client has it. Each round uses the same ones.
type flight struct {
	send *send
	// record is a copy, as the client and its hooks change it, and a later round may send it again.
	record  kgo.Record
	headers [2]event.Header // the record's, if they are few
	promise func(*kgo.Record, error)
}

func (s *sender) newFlight() *flight {
	f := new(flight)
	f.promise = func(r *kgo.Record, err error) {
		if r.Partition >= 0 {
			s.monitor.count(r.Partition, -1)
		}
		sd := f.send
		if sd.err, sd.partitioned = err, r.Partition >= 0; err == nil {
			sd.result.Outcome, sd.result.Partition, sd.result.Offset = Acknowledged, r.Partition, r.Offset
			if s.noAcks {
				sd.result.Offset = -1 // the client makes one up
			}
		}
		s.pending.Done()
	}
	return f
}

func newSender(cfg Config) (*sender, error) {
	codec, err := kgo.DefaultCompressor(cfg.Client.Writes.Compression)
	if err != nil {
		return nil, err
	}
	watcher := availability.NewWatcher(cfg.Client.Writes.Partitioner, downGrace)
	cfg.Client.Writes.Partitioner = watcher
	s := &sender{
		cfg:     cfg.Client,
		writes:  &writeLog{codec: codec, batches: make(map[uint64]bool)},
		monitor: &monitor{topic: watcher.Topic(cfg.Topic)},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	request := min(max(cfg.DeliveryTimeout/3, time.Second), 10*time.Second)
	cl, err := cfg.Client.New(
		kgo.WithContext(s.ctx),
		kgo.WithCompressor(s.writes),
		kgo.WithHooks(s.monitor),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(cfg.BufferRecords),
		kgo.MaxBufferedBytes(0), // the producer's own buffer is the limit
		kgo.ProducerBatchMaxBytes(int32(cfg.MaxRecordBytes+event.BatchOverhead)),
		kgo.RecordDeliveryTimeout(cfg.DeliveryTimeout),
		kgo.DialTimeout(request),
		kgo.ProduceRequestTimeout(request),
		kgo.RequestTimeoutOverhead(request),
		// Without this, a record whose reply is missing waits for ever.
		kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerOnDataLossDetected(func(topic string, partition int32) {
			cfg.Client.ReportLoss("possible data loss: a broker has forgotten records that it acknowledged",
				"topic", topic, "partition", partition)
		}),
	)
	if err != nil {
		s.abort()
		return nil, err
	}
	s.client, s.noAcks = cl, cl.OptValue(kgo.RequiredAcks) == kgo.NoAck()
	context.AfterFunc(s.ctx, cl.Close) // fails whatever is still buffered
	go s.monitor.run(s.ctx, cl)
	return s, nil
}

// send writes a round and fills in each result. It reports whether the client
// had to forget the topic.
func (s *sender) send(round []*send) (recreated bool) {
	round = s.monitor.admit(round)
	ctx, end := s.monitor.beginRound()
	defer end()
	for len(s.flights) < len(round) {
		s.flights = append(s.flights, s.newFlight())
	}
	s.pending.Add(len(round))
	began := time.Now()
	for i, sd := range round {
		f := s.flights[i]
		f.send, f.record = sd, *sd.record
		f.record.Headers = append(f.headers[:0], sd.record.Headers...)
		f.record.Timestamp, f.record.Partition = began, -1 // until the client has chosen one
		s.client.Produce(ctx, &f.record, f.promise)
	}
	_ = s.client.Flush(s.ctx) // says nothing about the records; their promises do
	s.pending.Wait()

	wrote, resent := s.writes.endRound()
	for i, sd := range round {
		*s.flights[i] = flight{promise: s.flights[i].promise} // or it would keep the event in memory
		if sd.err == nil {
			continue
		}
		// A refusal of the second try says nothing about the first.
		if wrote && sd.partitioned && (resent || !refused(sd.err)) {
			sd.result.Outcome = Unknown
		}
		if ctx.Err() != nil && !refused(sd.err) { // the monitor has cancelled the round
			sd.err = fmt.Errorf("%w (%w)", context.Cause(ctx), sd.err)
		}
		recreated = recreated || s.cfg.ForgetIfRecreated(s.client, sd.record.Topic, sd.err)
		sd.err = fmt.Errorf("sending to %s: %w", sd.record.Topic, sd.err)
	}
	return recreated
}

func (s *sender) abort() { s.cancel() }

func (s *sender) aborted() bool { return s.ctx.Err() != nil }

func (s *sender) reject(_ *send, expired bool) error {
	switch {
	case s.aborted():
		return ErrClosed
	case expired:
		return ErrExpired
	}
	return nil
}

func (s *sender) finish() error {
	s.abort()
	return nil
}
