// Package consumertest sets up consumers for the engine's tests.
package consumertest

import (
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/brokertest"
)

// The topic and group of Config.
const (
	Topic = "in"
	Group = "g"
)

// Config returns an at-least-once consumer's config, with short waits.
func Config(b *brokertest.Broker) consumer.Config {
	return consumer.Config{
		Client: b.Config(), Topic: Topic, Group: Group,
		Join:  consumer.Group{SessionTimeout: 10 * time.Second, RebalanceTimeout: time.Minute}.Join,
		Start: consumer.Earliest, Rule: consumer.CommitAfterHandling, Order: consumer.ByKey,
		Workers: 8, Window: consumer.Limit{Records: 2000, Bytes: 8 << 20}, MaxBatchBytes: 8 << 20, CommitInterval: 5 * time.Millisecond,
		Backoff: time.Millisecond, MaxBackoff: 10 * time.Millisecond,
		StuckAfter: time.Minute, ShutdownTimeout: 20 * time.Second, Process: new(consumer.Process),
	}
}

// Records returns n records for a partition, each with a key and an id of its
// own. The values are their numbers, from 0.
func Records(partition int32, n int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		id := strconv.Itoa(int(partition)) + "-" + strconv.Itoa(i)
		records[i] = event.Event{ID: id, Key: []byte("k" + id), Value: []byte(strconv.Itoa(i))}.Record(Topic)
		records[i].Partition = partition
	}
	return records
}

// Collect returns a Step that only notes each record's offset.
func Collect(offsets *brokertest.List[int64]) consumer.Step {
	return func(_ context.Context, a *consumer.Attempt) error {
		offsets.Add(a.Record.Offset)
		return nil
	}
}

// Decoded returns a Step that decodes each record and passes it to handle.
func Decoded[E any](idOf consumer.IDSource, decode func(consumer.Record) (E, error), handle func(context.Context, *consumer.Attempt, consumer.Message[E]) error) consumer.Step {
	decoder := &consumer.Decoder[E]{FindID: idOf, Decode: decode, Timeout: time.Minute}
	return consumer.Recovering(func(ctx context.Context, a *consumer.Attempt) error {
		var msg consumer.Message[E]
		if wanted, err := decoder.Fill(ctx, a, &msg); !wanted {
			return err
		}
		return handle(ctx, a, msg)
	})
}
