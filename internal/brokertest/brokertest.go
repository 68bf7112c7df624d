// Package brokertest gives the engine's tests an embedded broker, a log that
// they can read, and a way to wait.
package brokertest

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/rig/membroker"
)

// Patience is how long a test waits for something that must happen.
const Patience = 30 * time.Second

// Broker is a cluster that lasts as long as its test.
type Broker struct {
	*kfake.Cluster
	Log *Log
	t   *testing.T
}

// Start starts a cluster. If the test fails, it prints the log.
func Start(t *testing.T, opts ...kfake.Opt) *Broker {
	t.Helper()
	cluster, err := membroker.Start(opts...)
	if err != nil {
		t.Fatal(err)
	}
	b := &Broker{Cluster: cluster, Log: new(Log), t: t}
	t.Cleanup(func() {
		cluster.Close()
		if t.Failed() {
			text := b.Log.String()
			t.Log(text[max(0, len(text)-8000):])
		}
	})
	return b
}

// Config says how to reach the cluster, logging to b.Log.
func (b *Broker) Config() client.Config {
	return client.Config{Brokers: b.ListenAddrs(), Name: "test", Log: slog.New(slog.NewJSONHandler(b.Log, nil))}
}

// Client returns a client that sends each record to the partition it names.
func (b *Broker) Client(opts ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	cl, err := kgo.NewClient(append(opts,
		kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(8<<20))...)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(cl.Close)
	return cl
}

// Produce writes records to a topic, each to the partition it names.
func (b *Broker) Produce(topic string, records ...*kgo.Record) {
	b.t.Helper()
	if err := b.Client(kgo.DefaultProduceTopic(topic)).ProduceSync(b.t.Context(), records...).FirstErr(); err != nil {
		b.t.Fatal(err)
	}
}

// Read returns the committed records of a topic.
func (b *Broker) Read(topic string) []*kgo.Record {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), Patience)
	defer cancel()
	records, err := membroker.ReadAll(ctx, b.ListenAddrs(), topic)
	if err != nil {
		b.t.Fatal(err)
	}
	return records
}

// IDs returns the id of each committed record of a topic.
func (b *Broker) IDs(topic string) (ids []string) {
	b.t.Helper()
	for _, r := range b.Read(topic) {
		ids = append(ids, string(event.Headers(r.Headers).Get(event.IDHeader)))
	}
	return ids
}

// FirstDeliveries is IDs without the repeats.
func (b *Broker) FirstDeliveries(topic string) (first []string) {
	b.t.Helper()
	for _, id := range b.IDs(topic) {
		if !slices.Contains(first, id) {
			first = append(first, id)
		}
	}
	return first
}

// Committed returns a group's offset in a partition, or -1.
func (b *Broker) Committed(group, topic string, partition int32) int64 {
	if info := b.GroupInfo(group); info != nil {
		if commit, found := info.Commits[topic][partition]; found {
			return commit.Offset
		}
	}
	return -1
}

// AwaitCommit waits for a group's offset in a partition to be exactly offset.
func (b *Broker) AwaitCommit(group, topic string, partition int32, offset int64) {
	b.t.Helper()
	if !await(func() bool { return b.Committed(group, topic, partition) == offset }) {
		b.t.Fatalf("the commit of partition %d is %d, want %d", partition, b.Committed(group, topic, partition), offset)
	}
}

// AwaitLog waits for a line of the log that holds all the texts.
func (b *Broker) AwaitLog(texts ...string) {
	b.t.Helper()
	Eventually(b.t, "a log line with "+strings.Join(texts, " and "), func() bool { return b.Log.Count(texts...) > 0 })
}

// Eventually waits for a condition, and fails the test if it doesn't come.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !await(holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func await(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Go calls run in a goroutine. The function that it returns ends run's context
// and returns run's error; the test's end calls it too.
func Go(t *testing.T, run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		select {
		case err := <-done:
			return err
		case <-time.After(Patience):
			t.Error("it did not stop")
			return nil
		}
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}
