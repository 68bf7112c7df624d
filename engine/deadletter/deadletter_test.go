package deadletter_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

const (
	topic    = consumertest.Topic
	group    = consumertest.Group
	dlt      = "in.g.dlt"
	receipts = "in.g.ack"
	limit    = 1_100_000 // of the source topic
)

type fixture struct {
	*brokertest.Broker
	t      *testing.T
	cfg    consumer.Config
	kept   consumer.Positions // of replays
	policy deadletter.Policy
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	b := brokertest.Start(t)
	err := topics.Apply(t.Context(), b.Config(), nil,
		topics.Topic{Name: topic, Partitions: 2, ReplicationFactor: 3, MinInsyncReplicas: 2, MaxBytes: limit},
		topics.Topic{Name: dlt, Partitions: 1, ReplicationFactor: 3, MinInsyncReplicas: 2, TakesFrom: topic, Headroom: deadletter.Headroom})
	if err != nil {
		t.Fatal(err)
	}
	writer, err := deadletter.NewWriter(b.Config())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(writer.Close)
	keeper, err := positions.New(b.Config(), topic, group, consumer.Repeat)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(keeper.Close)
	return &fixture{b, t, consumertest.Config(b), consumer.Positions{Keeper: keeper}, deadletter.Policy{Group: group, Store: writer.Store, Log: b.Config().Log}}
}

func (f *fixture) run(t *testing.T, step consumer.Step) (stop func() error) {
	return brokertest.Go(t, consumer.New(f.cfg, f.policy.Wrap(step)).Run)
}

func (f *fixture) replay(ctx context.Context, step consumer.Step) (deadletter.Summary, error) {
	return f.backlog().Replay(ctx, deadletter.Selection{}, f.handling(step))
}

func (f *fixture) backlog() deadletter.Backlog {
	b := deadletter.Backlog{Consumer: f.cfg, Pattern: f.policy.Pattern}
	b.Consumer.Positions = f.kept
	return b
}

func (f *fixture) handling(step consumer.Step) deadletter.Handling {
	return deadletter.Handling{Join: f.cfg.Join, Policy: f.policy, Under: func(p deadletter.Policy) consumer.Step { return p.Wrap(step) }}
}

func (f *fixture) list(l deadletter.Listing) []string {
	f.t.Helper()
	var out strings.Builder
	if _, err := f.backlog().List(f.t.Context(), l, &out); err != nil {
		f.t.Fatal(err)
	}
	return slices.Collect(strings.Lines(out.String()))
}

func reject(context.Context, *consumer.Attempt) error { return consumer.Permanent(errors.New("no")) }

func TestPoisonIsKeptWholeAndTheRestGoesOn(t *testing.T) {
	f := setUp(t)
	hourAgo := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	var records []*kgo.Record
	for _, value := range []string{`"good"`, "\xff{", `"panic"`, `"good"`} {
		r := event.Event{ID: "e", Key: []byte("k"), Value: []byte(value), Headers: event.Headers{{Key: "trace"}}}.Record(topic)
		r.Partition, r.Timestamp = 1, hourAgo
		records = append(records, r)
	}
	f.Produce(topic, records...)

	var handled atomic.Int64
	decode := func(r consumer.Record) (s string, err error) {
		err = json.Unmarshal(r.Value, &s)
		return s, err
	}
	f.run(t, consumertest.Decoded(consumer.HeaderID("id"), decode, func(_ context.Context, _ *consumer.Attempt, m consumer.Message[string]) error {
		if m.Value == "panic" {
			panic("boom")
		}
		handled.Add(1)
		return nil
	}))
	f.AwaitCommit(group, topic, 1, 4)

	letters := f.Read(dlt)
	if len(letters) != 2 || handled.Load() != 2 {
		t.Fatalf("%d dead letters and %d handled, want 2 of each", len(letters), handled.Load())
	}
	for i, reason := range []string{"decoding", "panic: boom"} {
		h := event.Headers(letters[i].Headers)
		if !bytes.Equal(letters[i].Value, records[i+1].Value) || string(letters[i].Key) != "k" || h[0].Key != "trace" || string(h.Get("id")) != "e" {
			t.Errorf("letter %d was altered: %q %q %q", i, letters[i].Key, letters[i].Value, h)
		}
		for name, want := range map[string][]byte{
			"topic": []byte(topic), "consumer-group": []byte(group), "partition": {0, 0, 0, 1}, "offset": {0, 0, 0, 0, 0, 0, 0, byte(i + 1)},
			"timestamp": binary.BigEndian.AppendUint64(nil, uint64(hourAgo.UnixMilli())),
		} {
			if got := h.Get("kafka_dlt-original-" + name); !bytes.Equal(got, want) {
				t.Errorf("letter %d: %s = %v, want %v", i, name, got, want)
			}
		}
		if got := string(h.Get("kafka_dlt-exception-message")); !strings.HasPrefix(got, reason) {
			t.Errorf("letter %d: the error is %q, want %q first", i, got, reason)
		}
	}
}

func TestNilStaysNilAndEmptyStaysEmpty(t *testing.T) {
	f := setUp(t)
	f.cfg.Order = consumer.ByPartition
	f.Produce(topic, &kgo.Record{}, &kgo.Record{Key: []byte{}, Value: []byte{}})
	f.run(t, reject)
	f.AwaitCommit(group, topic, 0, 2)
	if l := f.Read(dlt); len(l) != 2 || l[0].Key != nil || l[0].Value != nil || l[1].Key == nil || l[1].Value == nil {
		t.Errorf("got %#v", l)
	}
}

func TestRecordsAtTheSizeLimitFit(t *testing.T) {
	f := setUp(t)
	for i := range 3 {
		value := make([]byte, limit-200)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(value)
		f.Produce(topic, &kgo.Record{Value: value})
	}
	f.run(t, func(context.Context, *consumer.Attempt) error {
		return consumer.Permanent(errors.New("x" + strings.Repeat("é", limit)))
	})
	f.AwaitCommit(group, topic, 0, 3)
	letters := f.Read(dlt)
	if len(letters) != 3 || len(letters[2].Value) != limit-200 || !utf8.Valid(event.Headers(letters[0].Headers).Get("kafka_dlt-exception-message")) {
		t.Errorf("%d letters, want 3 whole, with valid UTF-8 in their errors", len(letters))
	}
}

func TestNoCommitUntilTheLetterIsStored(t *testing.T) {
	f := setUp(t)
	f.Produce(topic, consumertest.Records(0, 1)...)
	fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: dlt, Err: kerr.InvalidRecord, Count: -1})
	var tries atomic.Int64
	f.run(t, func(ctx context.Context, a *consumer.Attempt) error {
		tries.Add(1)
		return reject(ctx, a)
	})
	brokertest.Eventually(t, "many refusals", func() bool { return fault.Hits() > 10 })
	f.AwaitCommit(group, topic, 0, 0)
	fault.Remove()
	f.AwaitCommit(group, topic, 0, 1)
	if n := len(f.Read(dlt)); n != 1 || tries.Load() != 1 {
		t.Errorf("%d letters after %d tries of the handler, want 1 and 1", n, tries.Load())
	}
}

func TestOnlyTheRecordsOwnFaultsCount(t *testing.T) {
	for name, tc := range map[string]struct {
		maxAttempts int
		err         error
		wantTries   int64
		wantLetters int
	}{
		"errors without a limit":     {0, errors.New("down"), 51, 0},
		"errors up to the limit":     {3, errors.New("down"), 3, 1},
		"an outage":                  {3, consumer.Outage(errors.New("down")), 51, 0},
		"an outage called permanent": {3, consumer.Outage(consumer.Permanent(errors.New("down"))), 51, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.policy.MaxAttempts = tc.maxAttempts
			f.Produce(topic, consumertest.Records(0, 1)...)
			var tries atomic.Int64
			f.run(t, func(context.Context, *consumer.Attempt) error {
				if tries.Add(1) <= 50 {
					return tc.err
				}
				return nil
			})
			f.AwaitCommit(group, topic, 0, 1)
			if n := len(f.Read(dlt)); n != tc.wantLetters || tries.Load() != tc.wantTries {
				t.Errorf("%d letters after %d tries, want %d after %d", n, tries.Load(), tc.wantLetters, tc.wantTries)
			}
		})
	}
}

func TestInterruptedWorkIsNotDeadLettered(t *testing.T) {
	f := setUp(t)
	f.cfg.ShutdownTimeout = time.Second
	f.policy.Store = func(context.Context, *consumer.Attempt, *kgo.Record) error {
		t.Error("a dead letter was stored")
		return nil
	}
	f.Produce(topic, consumertest.Records(0, 1)...)
	entered, left := make(chan struct{}), make(chan struct{})
	step := f.policy.Wrap(func(ctx context.Context, _ *consumer.Attempt) error {
		close(entered)
		<-ctx.Done()
		return consumer.Permanent(ctx.Err())
	})
	stop := brokertest.Go(t, consumer.New(f.cfg, func(ctx context.Context, a *consumer.Attempt) error {
		defer close(left)
		return step(ctx, a)
	}).Run)
	<-entered
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	<-left
	if at := f.Committed(group, topic, 0); at > 0 {
		t.Errorf("the commit moved to %d", at)
	}
}

func TestBlockHoldsUntilSkipped(t *testing.T) {
	f := setUp(t)
	f.cfg.Order, f.policy.Block = consumer.ByPartition, true
	f.Produce(topic, consumertest.Records(0, 3)...)
	var ran brokertest.List[int64]
	step := func(ctx context.Context, a *consumer.Attempt) error {
		ran.Add(a.Record.Offset)
		if a.Record.Offset == 1 {
			return reject(ctx, a)
		}
		return nil
	}
	stop := f.run(t, step)
	brokertest.Eventually(t, "many tries", func() bool { return ran.Len() > 10 })
	f.AwaitLog("KAFKA_SKIP=0:1")
	if err := stop(); err != nil || slices.Contains(ran.All(), 2) || f.Committed(group, topic, 0) != 1 || len(f.Read(dlt)) > 0 {
		t.Fatalf("it did not block: %v, ran %v", err, ran.All())
	}

	before := ran.Len()
	var err error
	if f.policy.Skip, err = deadletter.ParsePositions("1:2, 0:1"); err != nil {
		t.Fatal(err)
	}
	f.run(t, step)
	f.AwaitCommit(group, topic, 0, 3)
	if after := ran.All()[before:]; !slices.Equal(after, []int64{2}) || len(f.Read(dlt)) != 1 {
		t.Errorf("ran %v with %d letters, want only 2 and one letter", after, len(f.Read(dlt)))
	}
}

func TestParsePositionsRefusesWhatIsNotOne(t *testing.T) {
	for _, text := range []string{"5", "0:", ":5", "-1:5", "0:5,", "t:0:5:6", "t:0", "a:b"} {
		if _, err := deadletter.ParsePositions(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestReplayResumesAndLeavesTheSourceAlone(t *testing.T) {
	f := setUp(t)
	f.cfg.Order = consumer.ByPartition
	f.Produce(topic, consumertest.Records(1, 5)...)
	f.run(t, reject)
	f.AwaitCommit(group, topic, 1, 5)
	list := func(all bool) []string { return f.list(deadletter.Listing{All: all}) }
	if lines := list(false); len(lines) != 5 || !strings.HasPrefix(lines[3], `{"id":"1-3","topic":"in","partition":1,"offset":3,`) {
		t.Fatalf("the list is %q", lines)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	summary, err := f.replay(ctx, func(_ context.Context, a *consumer.Attempt) error {
		if a.Record.Offset < 2 {
			return nil
		}
		interrupt()
		return errors.New("down")
	})
	if err == nil || summary.Handled != 2 || len(list(false)) != 3 {
		t.Fatalf("an interrupted replay gave %+v, %v and left %d", summary, err, len(list(false)))
	}

	var seen brokertest.List[int64]
	summary, err = f.replay(t.Context(), func(ctx context.Context, a *consumer.Attempt) error {
		if r := a.Record; r.Topic != topic || r.Partition != 1 || len(r.Headers) != 1 || a.TopicID != f.TopicInfo(topic).TopicID || a.Read.Topic != dlt {
			t.Errorf("the handler saw %+v, not the original", r)
		}
		if seen.Add(a.Record.Offset); a.Record.Offset == 3 {
			return reject(ctx, a)
		}
		return nil
	})
	if want := (deadletter.Summary{Handled: 2, FailedAgain: 1}); err != nil || summary != want || !slices.Equal(seen.All(), []int64{2, 3, 4}) {
		t.Errorf("the second replay gave %+v, %v and ran %v", summary, err, seen.All())
	}
	if pending := list(false); len(pending) != 1 || !strings.Contains(pending[0], `"offset":3`) || len(list(true)) != 6 || len(f.Read(topic)) != 5 {
		t.Errorf("pending: %q; the source has %d records", pending, len(f.Read(topic)))
	}
}

func TestReplayPositionOutlivesItsGroup(t *testing.T) {
	f := setUp(t)
	f.Produce(topic, consumertest.Records(0, 2)...)
	f.run(t, reject)
	f.AwaitCommit(group, topic, 0, 2)
	var replayed kadm.Offsets // by a build that kept no copy
	replayed.Add(kadm.Offset{Topic: dlt, At: 2, LeaderEpoch: -1})
	admin := kadm.NewClient(f.Client())
	if err := admin.CommitAllOffsets(t.Context(), group+".replay", replayed); err != nil {
		t.Fatal(err)
	}

	before := f.GroupInfo(group + ".replay").Commits[dlt][0]
	f.backlog().RememberReplays(t.Context())
	if after := f.GroupInfo(group + ".replay").Commits[dlt][0]; !after.At.Equal(before.At) {
		t.Error("the service committed for the replay's group, which could undo a replay")
	}
	_, err := admin.DeleteGroup(t.Context(), group+".replay")
	if summary, replayErr := f.replay(t.Context(), reject); err != nil || replayErr != nil || summary != (deadletter.Summary{}) {
		t.Errorf("letters were replayed again: %+v (%v, %v)", summary, err, replayErr)
	}
}

func TestLetterThatDoesNotFitHoldsItsPosition(t *testing.T) {
	f := setUp(t)
	large := make([]byte, 3*limit) // it fits only compressed, and the letters here are not
	f.Produce(topic, &kgo.Record{Value: large}, &kgo.Record{Value: []byte("small")})
	f.run(t, reject)
	f.AwaitCommit(group, topic, 0, 2)
	if listing := strings.Join(f.list(deadletter.Listing{}), ""); strings.Count(listing, `"in_source":true`) != 1 {
		t.Fatalf("the list is:\n%s", listing)
	}

	var sizes brokertest.List[int]
	measure := func(ctx context.Context, a *consumer.Attempt) error {
		sizes.Add(len(a.Record.Value))
		return reject(ctx, a)
	}
	if _, err := f.replay(t.Context(), measure); err != nil || slices.Max(sizes.All()) != len(large) {
		t.Fatalf("the replay gave %v, with records of %v bytes", err, sizes.All())
	}

	var gone kadm.Offsets
	gone.AddOffset(topic, 0, 2, -1)
	if _, err := kadm.NewClient(f.Client()).DeleteRecords(t.Context(), gone); err != nil {
		t.Fatal(err)
	}
	if summary, err := f.replay(t.Context(), consumertest.Collect(new(brokertest.List[int64]))); err != nil || summary != (deadletter.Summary{Handled: 1, FailedAgain: 1}) {
		t.Errorf("once the source has lost the record, the replay gave %+v, %v", summary, err)
	}
}

func TestLettersAreCompressedAsTheServiceSays(t *testing.T) {
	f := setUp(t)
	cfg := f.Config()
	cfg.Writes.Compression = kgo.GzipCompression()
	writer, err := deadletter.NewWriter(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	if err := writer.Store(t.Context(), nil, &kgo.Record{Topic: dlt, Value: make([]byte, 1000)}); err != nil {
		t.Fatal(err)
	}
	if codec := f.Read(dlt)[0].Attrs.CompressionType(); codec != uint8(kgo.CodecGzip) {
		t.Errorf("the letter has codec %d", codec)
	}
}

func TestReplayEndsBehindAnAbortedLetter(t *testing.T) {
	f := setUp(t)
	f.Produce(dlt, &kgo.Record{})
	write := func(id string) *kgo.Client {
		cl := f.Client(kgo.TransactionalID(id))
		if err := errors.Join(cl.BeginTransaction(), cl.ProduceSync(t.Context(), &kgo.Record{Topic: dlt}).FirstErr()); err != nil {
			t.Fatal(err)
		}
		return cl
	}
	aborted, open := write("aborted"), write("open")
	if err := aborted.EndTransaction(t.Context(), kgo.TryAbort); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), brokertest.Patience)
	defer cancel()
	handling := f.handling(reject)
	handling.Join = func(ctx context.Context, s *consumer.Session) (consumer.Member, error) { // called once the end is measured
		if err := open.EndTransaction(ctx, kgo.TryCommit); err != nil {
			t.Error(err)
		}
		return f.cfg.Join(ctx, s)
	}
	summary, err := f.backlog().Replay(ctx, deadletter.Selection{}, handling)
	if err != nil || summary != (deadletter.Summary{Foreign: 1}) {
		t.Errorf("Replay = %+v, %v", summary, err)
	}
}
