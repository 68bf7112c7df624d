package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/bench/work"
)

// transactionRecords is the most that franzTransact puts in a transaction.
const transactionRecords = 20_000

func writing(m *work.Meter, more ...kgo.Opt) []kgo.Opt {
	return append(more, kgo.SeedBrokers(m.Brokers...), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MetadataMinAge(250*time.Millisecond))
}

func reading(m *work.Meter, more ...kgo.Opt) []kgo.Opt {
	return writing(m, append(more, kgo.ConsumerGroup(m.Group), kgo.ConsumeTopics(m.Topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(500*time.Millisecond))...)
}

func newClient(opts []kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(opts...)
	work.Must(err)
	return client
}

func newRecord(topic string, d work.Deposit) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: []byte(d.Account), Value: encode(d), Headers: []kgo.RecordHeader{{Key: "id", Value: newID()}}}
}

func mustBeSent(_ *kgo.Record, err error) { work.Must(err) }

// franzConsume is at least once, because the client commits only the previous poll.
func franzConsume(ctx context.Context, m *work.Meter) {
	client := newClient(reading(m, kgo.AutoCommitInterval(commitInterval)))
	for {
		fetches := client.PollFetches(ctx)
		work.Must(fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { m.Handle(decode(r.Value).Amount) })
	}
}

// byPartition gives each partition a goroutine, with a handler of its own from
// newHandler. That gets up to size records at a time, which are then committed.
func byPartition(ctx context.Context, m *work.Meter, size int, newHandler func() func([]*kgo.Record)) {
	client := newClient(reading(m, kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval)))
	consume := func(fetched <-chan []*kgo.Record) {
		handle := newHandler()
		for records := range fetched {
			for batch := range slices.Chunk(records, size) {
				handle(batch)
				client.MarkCommitRecords(batch[len(batch)-1])
			}
		}
	}
	partitions := map[int32]chan []*kgo.Record{}
	for {
		fetches := client.PollFetches(ctx)
		work.Must(fetches.Err())
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if partitions[p.Partition] == nil {
				partitions[p.Partition] = make(chan []*kgo.Record, 16)
				go consume(partitions[p.Partition])
			}
			partitions[p.Partition] <- p.Records
		})
	}
}

func idOf(r *kgo.Record) string { return string(r.Headers[0].Value) }

func franzTransact(ctx context.Context, m *work.Meter) {
	session, err := kgo.NewGroupTransactSession(reading(m, kgo.TransactionalID(m.Group))...)
	work.Must(err)
	for {
		fetches := session.PollRecords(ctx, transactionRecords)
		work.Must(fetches.Err())
		work.Must(session.Begin())
		fetches.EachRecord(func(r *kgo.Record) {
			d := decode(r.Value)
			m.Handle(d.Amount)
			session.Produce(ctx, &kgo.Record{Topic: m.Output, Key: r.Key, Value: encode(d), Headers: r.Headers}, mustBeSent)
		})
		committed, err := session.End(ctx, kgo.TryCommit)
		work.Must(err)
		if !committed {
			work.Must(errors.New("a transaction was aborted"))
		}
	}
}

func franzProduce(ctx context.Context, m *work.Meter) {
	client := newClient(writing(m))
	m.Feed(func(d work.Deposit) {
		client.Produce(ctx, newRecord(m.Topic, d), func(_ *kgo.Record, err error) {
			work.Must(err)
			m.Count(d.Amount)
		})
	})
	work.Must(client.Flush(ctx))
}

func franzLatency(ctx context.Context, m *work.Meter) {
	go franzConsume(ctx, m)
	client := newClient(writing(m, kgo.ProducerLinger(0)))
	m.Feed(func(d work.Deposit) { client.Produce(ctx, newRecord(m.Topic, d), mustBeSent) })
}
