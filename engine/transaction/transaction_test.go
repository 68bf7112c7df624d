package transaction_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/transaction"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

const (
	in      = consumertest.Topic
	group   = consumertest.Group
	out     = "out"
	dlt     = "in.g.dlt"
	records = 50
)

func setUp(t *testing.T, opts ...kfake.Opt) (*brokertest.Broker, consumer.Config) {
	t.Parallel()
	b := brokertest.Start(t, append(opts, kfake.SeedTopics(1, in, out, dlt))...)
	b.Produce(in, consumertest.Records(0, records)...)
	return b, config(b)
}

func config(b *brokertest.Broker) consumer.Config {
	cfg := consumertest.Config(b)
	cfg.Join = transaction.Config{Client: cfg.Client, ID: "t1", Timeout: 5 * time.Second, OutputTopics: []string{out}, MaxRecordBytes: 1 << 20}.Wrap(cfg.Join)
	return cfg
}

func copyRecord(_ context.Context, a *consumer.Attempt) error {
	transaction.Emit(a, out, event.Event{Value: a.Record.Value})
	return nil
}

func values(records []*kgo.Record) []string {
	var values []string
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

func checkCopiedOnce(t *testing.T, b *brokertest.Broker) {
	t.Helper()
	b.AwaitCommit(group, in, 0, records)
	if got, want := values(b.Read(out)), values(b.Read(in)); !slices.Equal(got, want) {
		t.Errorf("the output is %v, want %v", got, want)
	}
}

func TestRefusedOutputHoldsTheOffsets(t *testing.T) {
	b, cfg := setUp(t)
	fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: dlt, Err: kerr.InvalidRecord, Count: -1})
	policy := deadletter.Policy{Group: group, Store: transaction.Hold, Log: cfg.Client.Log}
	brokertest.Go(t, consumer.New(cfg, policy.Wrap(func(ctx context.Context, a *consumer.Attempt) error {
		_ = copyRecord(ctx, a)
		if a.Record.Offset == 0 {
			return consumer.Permanent(errors.New("poison"))
		}
		return nil
	})).Run)

	brokertest.Eventually(t, "two aborts", func() bool { return b.Log.Count("record is stuck", dlt) >= 2 })
	if at, n := b.Committed(group, in, 0), len(b.Read(out)); at > 0 || n > 0 {
		t.Fatalf("with an output refused, the commit is %d and %d outputs can be read", at, n)
	}
	fault.Remove()
	b.AwaitCommit(group, in, 0, records)
	if got, want := values(b.Read(out)), values(b.Read(in))[1:]; !slices.Equal(got, want) || len(b.Read(dlt)) != 1 {
		t.Errorf("the output is %v with %d dead letters; want %v with one", got, len(b.Read(dlt)), want)
	}
}

func TestRefusedOffsetsAbortTheOutputs(t *testing.T) {
	b, cfg := setUp(t)
	fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.IllegalGeneration, Count: 2})
	brokertest.Go(t, consumer.New(cfg, copyRecord).Run)
	checkCopiedOnce(t, b)
	if fault.Hits() != 2 {
		t.Errorf("the fault fired %d times", fault.Hits())
	}
}

func TestFailedAttemptsOutputIsNeverSent(t *testing.T) {
	b, cfg := setUp(t)
	brokertest.Go(t, consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		_ = copyRecord(ctx, a)
		if a.Number == 1 {
			return errors.New("after emitting")
		}
		return nil
	}).Run)
	checkCopiedOnce(t, b)
}

func TestUnknownOutcomeIsSettledByTheBroker(t *testing.T) {
	// kfake carries out a request that it answers with a timeout.
	for _, err := range []*kerr.Error{kerr.RequestTimedOut, kerr.UnknownServerError} {
		t.Run(err.Message, func(t *testing.T) {
			b, cfg := setUp(t)
			fault := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: err, Count: -1})
			brokertest.Go(t, consumer.New(cfg, copyRecord).Run)
			b.AwaitLog("outcome is unknown")
			fault.Remove()
			checkCopiedOnce(t, b)
		})
	}
}

func TestSharedIDStopsTheOlderInstance(t *testing.T) {
	// Under the newer protocol, kfake does not fence as Kafka does.
	b, cfg := setUp(t, kfake.MaxVersions(kversion.V3_9_0()))
	var stopped atomic.Bool
	stop := brokertest.Go(t, func(ctx context.Context) error {
		defer stopped.Store(true)
		return consumer.New(cfg, copyRecord).Run(ctx)
	})
	checkCopiedOnce(t, b)
	if _, _, err := b.Client(kgo.TransactionalID("t1")).ProducerID(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.Produce(in, consumertest.Records(0, 1)...)
	brokertest.Eventually(t, "it to stop", stopped.Load)
	if err := stop(); err == nil || !strings.Contains(err.Error(), "KAFKA_TRANSACTIONAL_ID") || len(b.Read(out)) != records {
		t.Errorf("Run = %v, with %d outputs", err, len(b.Read(out)))
	}
}

func TestConsumerOutsideAGroupMakesNoPlainCommit(t *testing.T) {
	b, cfg := setUp(t)
	cfg.Join = transaction.Config{
		Client: cfg.Client, ID: "t1", Timeout: 5 * time.Second, OutputTopics: []string{out}, MaxRecordBytes: 1 << 20, Unfenced: true,
	}.Wrap(consumer.Partitions{0}.Join)
	var plain atomic.Int64
	b.ControlKey(kmsg.OffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		plain.Add(1)
		return nil, nil, false
	})
	stop := brokertest.Go(t, consumer.New(cfg, func(ctx context.Context, a *consumer.Attempt) error {
		if a.Record.Offset >= records {
			return nil
		}
		return copyRecord(ctx, a)
	}).Run)
	b.AwaitCommit(group, in, 0, records)
	b.Produce(in, consumertest.Records(0, 5)...) // these have no outputs
	b.AwaitCommit(group, in, 0, records+5)
	if err := stop(); err != nil || plain.Load() > 0 || len(b.Read(out)) != records {
		t.Errorf("Run = %v, with %d commits that a broker could not fence, and %d outputs", err, plain.Load(), len(b.Read(out)))
	}
}
