package producer_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/internal/brokertest"
)

const topic = "out"

type fixture struct {
	*brokertest.Broker
	*producer.Producer
	t     *testing.T
	cfg   producer.Config
	ended brokertest.List[ending]
}

type ending struct {
	producer.Result
	err error
}

func setUp(t *testing.T, change func(*producer.Config)) *fixture {
	t.Parallel()
	b := brokertest.Start(t)
	if err := b.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "20000"}); err != nil {
		t.Fatal(err)
	}
	cfg := producer.Config{
		Client: b.Config(), Topic: topic, MaxRecordBytes: 100_000,
		BufferRecords: 1000, BufferBytes: 1 << 20, DeliveryTimeout: 20 * time.Second,
	}
	if change != nil {
		change(&cfg)
	}
	p, err := producer.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close(t.Context()) })
	return &fixture{Broker: b, Producer: p, t: t, cfg: cfg}
}

// send queues an event of incompressible bytes. Its key is its id's first letter.
func (f *fixture) send(id string, size int) {
	value := make([]byte, size)
	var seed [32]byte
	copy(seed[:], id)
	_, _ = rand.NewChaCha8(seed).Read(value)
	f.SendAsync(f.t.Context(), event.Event{ID: id, Key: []byte(id[:1]), Value: value}, func(r producer.Result, err error) {
		f.ended.Add(ending{r, err})
	})
}

// hold keeps the producer's next request unanswered until release is called,
// so that a test can queue sends behind it.
func (f *fixture) hold() (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	var holding atomic.Bool
	f.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !holding.Swap(true) {
			close(held)
			f.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	f.send("held", 1)
	<-held
	return func() { close(released) }
}

// outcomes waits for n sends to end, and returns them by id.
func (f *fixture) outcomes(n int) map[string]ending {
	brokertest.Eventually(f.t, "the callbacks", func() bool { return f.ended.Len() >= n })
	byID := make(map[string]ending)
	for _, e := range f.ended.All() {
		if _, twice := byID[e.ID]; twice || (e.err == nil) != (e.Outcome == producer.Acknowledged || e.Outcome == producer.Spooled) {
			f.t.Errorf("called back twice or wrongly: %+v", e)
		}
		byID[e.ID] = e
	}
	return byID
}

func (f *fixture) stored() []string { return f.IDs(topic) }

func TestSendStampsAnIDAndReturnsThePosition(t *testing.T) {
	f := setUp(t, nil)
	for offset := range int64(2) {
		r, err := f.Send(t.Context(), event.Event{})
		id, _ := uuid.Parse(r.ID)
		if err != nil || r.Outcome != producer.Acknowledged || r.Offset != offset || id.Version() != 7 || f.stored()[offset] != r.ID {
			t.Errorf("Send = %+v, %v", r, err)
		}
	}
}

func TestFailureAndThoseBehindIt(t *testing.T) {
	for name, tc := range map[string]struct {
		order producer.Order
		want  []string
	}{
		"key":   {producer.ByKey, []string{"held", "a1", "b1", "a4"}},
		"none":  {producer.Unordered, []string{"held", "a1", "a3", "b1", "a4"}},
		"total": {producer.Total, []string{"held", "a1"}},
	} {
		for refuser, size := range map[string]int{"broker": 50_000, "client": 200_000} {
			t.Run(name+" order, refused by the "+refuser, func(t *testing.T) {
				f := setUp(t, func(cfg *producer.Config) { cfg.Order = tc.order })
				release := f.hold()
				f.send("a1", 10)
				f.send("a2", size)
				f.send("a3", 10)
				f.send("b1", 10)
				release()
				f.outcomes(5)
				f.send("a4", 10) // by now the caller knows
				ended := f.outcomes(6)

				if got := f.stored(); !slices.Equal(got, tc.want) {
					t.Errorf("the topic holds %v, want %v", got, tc.want)
				}
				for id, e := range ended {
					stored := slices.Contains(tc.want, id)
					if stored != (e.err == nil) || !stored && (e.Outcome != producer.Failed || errors.Is(e.err, producer.ErrBehindFailure) == (id == "a2")) {
						t.Errorf("%s ended as %s: %v", id, e.Outcome, e.err)
					}
				}
			})
		}
	}
}

func TestBatchesShrinkToWhatTheTopicTakes(t *testing.T) {
	f := setUp(t, nil)
	var want []string
	for i := range 300 {
		want = append(want, fmt.Sprint("a", i))
		f.send(want[i], 3000)
	}
	f.outcomes(len(want))
	if got := f.stored(); !slices.Equal(got, want) {
		t.Errorf("the topic holds %v", got)
	}
}

func TestWrittenButUnconfirmedIsUnknown(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.DeliveryTimeout = 2 * time.Second })
	if _, err := f.Send(t.Context(), event.Event{ID: "warm"}); err != nil {
		t.Fatal(err)
	}
	f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicasAfterAppend, Count: -1})
	r, err := f.Send(t.Context(), event.Event{ID: "a1"})
	if err == nil || r.Outcome != producer.Unknown || !slices.Equal(f.stored(), []string{"warm", "a1"}) {
		t.Errorf("Send = %+v, %v; the topic holds %v", r, err, f.stored())
	}
}

func TestSilentBrokerEndsAsUnknown(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.DeliveryTimeout = 2 * time.Second })
	defer f.hold()()
	if e := f.outcomes(1)["held"]; e.Outcome != producer.Unknown {
		t.Errorf("it ended as %s: %v", e.Outcome, e.err)
	}
}

func TestNeverSentIsFailed(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.DeliveryTimeout = time.Second })
	f.Cluster.Close()
	f.send("a1", 1)
	f.send("b1", 1)
	for id, e := range f.outcomes(2) {
		if e.Outcome != producer.Failed {
			t.Errorf("%s ended as %s: %v", id, e.Outcome, e.err)
		}
	}
}

func TestFullBufferBlocksAndACancelledCallerHarmsNoOther(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords = 3 })
	release := f.hold()
	sendBriefly := func(id string) producer.Outcome {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		r, _ := f.Send(ctx, event.Event{ID: id, Key: []byte("a")})
		return r.Outcome
	}
	accepted := sendBriefly("a1")
	f.send("a2", 1)
	turnedAway := sendBriefly("a3")
	release()
	f.outcomes(2)
	if accepted != producer.Unknown || turnedAway != producer.Failed || !slices.Equal(f.stored(), []string{"held", "a1", "a2"}) {
		t.Errorf("outcomes %s and %s; the topic holds %v", accepted, turnedAway, f.stored())
	}
}

func TestCallbackMayPanicOrSend(t *testing.T) {
	f := setUp(t, nil)
	f.SendAsync(t.Context(), event.Event{ID: "a1"}, func(producer.Result, error) {
		if _, err := f.Send(t.Context(), event.Event{ID: "a2"}); err != nil {
			t.Error(err)
		}
		f.send("a3", 1)
		panic("boom")
	})
	f.outcomes(1)
	f.AwaitLog("send callback panicked", "boom")
	if got := f.stored(); !slices.Equal(got, []string{"a1", "a2", "a3"}) {
		t.Errorf("the topic holds %v", got)
	}
}

func TestCloseFlushes(t *testing.T) {
	f := setUp(t, nil)
	for i := range 100 {
		f.send(fmt.Sprint("a", i), 1)
	}
	if err := f.Close(t.Context()); err != nil || f.ended.Len() != 100 || len(f.stored()) != 100 {
		t.Errorf("Close = %v after %d callbacks", err, f.ended.Len())
	}
	if r, err := f.Send(t.Context(), event.Event{}); !errors.Is(err, producer.ErrClosed) || r.Outcome != producer.Failed {
		t.Errorf("a send after Close gave %+v, %v", r, err)
	}
}

func TestCloseAtItsDeadlineReportsWhatIsLeft(t *testing.T) {
	f := setUp(t, nil)
	defer f.hold()()
	f.send("a1", 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := f.Close(ctx)
	if ended := f.outcomes(2); err == nil || ended["held"].Outcome != producer.Unknown || ended["a1"].Outcome != producer.Failed {
		t.Errorf("Close = %v, with %+v", err, ended)
	}
}

func TestSendAllGoesThroughASmallBuffer(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords = 2 })
	want := []string{"1", "2", "3", "4", "5"}
	var events []event.Event
	for _, id := range want {
		events = append(events, event.Event{ID: id})
	}
	if acknowledged, err := f.SendAll(t.Context(), events); err != nil || len(acknowledged) != 5 || !slices.Equal(f.stored(), want) {
		t.Errorf("SendAll = %v; the topic holds %v", err, f.stored())
	}
	f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord})
	if acknowledged, err := f.SendAll(t.Context(), events); slices.Contains(acknowledged, 0) || !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("with one refused, SendAll = %v", err)
	}
}

func TestTeamsOptionsCannotWeakenIt(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.Client.Options = func() []kgo.Opt { return []kgo.Opt{kgo.RequiredAcks(kgo.LeaderAck())} }
	})
	safe := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, When: func(r kmsg.Request) bool {
		return r.(*kmsg.ProduceRequest).Acks == -1
	}})
	if _, err := f.Send(t.Context(), event.Event{}); err != nil || safe.Hits() != 1 {
		t.Errorf("Send = %v, with %d requests at acks=all", err, safe.Hits())
	}
	cfg := f.Config()
	cfg.Options = func() []kgo.Opt { return []kgo.Opt{kgo.DisableIdempotentWrite()} }
	if _, err := cfg.New(); err == nil || !strings.Contains(err.Error(), "DisableIdempotentWrite") {
		t.Errorf("New = %v, want a refusal", err)
	}
}

func TestSendThatWaitsForRoomDoesNotOvertake(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords, cfg.DeliveryTimeout = 1, 2*time.Second })
	defer f.hold()()
	f.send("h2", 1) // blocks until the held send, of the same key, has timed out
	if e := f.outcomes(2)["h2"]; !errors.Is(e.err, producer.ErrBehindFailure) {
		t.Errorf("it ended as %s: %v", e.Outcome, e.err)
	}
}

func TestTotalOrderStopsAtASendThatFoundNoRoom(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords, cfg.Order = 1, producer.Total })
	release := f.hold()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, turnedAway := f.Send(ctx, event.Event{ID: "a1"})
	release()
	_, next := f.Send(t.Context(), event.Event{ID: "a2"})
	if turnedAway == nil || !errors.Is(next, producer.ErrBehindFailure) || !slices.Equal(f.stored(), []string{"held"}) {
		t.Errorf("errors %v and %v; the topic holds %v", turnedAway, next, f.stored())
	}
}

func TestKeepFailingHoldsAKeyForGood(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.KeepFailing = true })
	f.send("a1", 200_000)
	f.outcomes(1)
	f.send("a2", 1)
	f.send("b1", 1)
	f.outcomes(3)
	if got := f.stored(); !slices.Equal(got, []string{"b1"}) {
		t.Errorf("the topic holds %v", got)
	}
}

func TestRefusalOfASecondTryIsUnknown(t *testing.T) {
	f := setUp(t, nil)
	produce := []kmsg.Key{kmsg.Produce}
	f.Fault(kfake.Fault{Keys: produce, Err: kerr.RequestTimedOut}, kfake.Fault{Keys: produce, Err: kerr.TopicAuthorizationFailed})
	if r, err := f.Send(t.Context(), event.Event{ID: "a1"}); r.Outcome != producer.Unknown || len(f.stored()) != 1 {
		t.Errorf("Send = %+v, %v; the topic holds %v", r, err, f.stored())
	}
}

func TestHungCallbackHoldsUpNoOther(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords = 4 })
	hang := make(chan struct{})
	defer close(hang)
	f.SendAsync(t.Context(), event.Event{}, func(producer.Result, error) { <-hang })
	for i := range 100 {
		f.send(fmt.Sprint("a", i), 1)
	}
	for id, e := range f.outcomes(100) {
		if e.err != nil {
			t.Errorf("%s: %v", id, e.err)
		}
	}
}

func TestRecreatedTopicIsReportedAndWrittenAgain(t *testing.T) {
	f := setUp(t, nil)
	f.send("a1", 1)
	f.outcomes(1)
	if err := errors.Join(f.DeleteTopic(topic), f.CreateTopic(topic, 1, nil)); err != nil {
		t.Fatal(err)
	}
	brokertest.Eventually(t, "a send to succeed", func() bool {
		_, err := f.Send(t.Context(), event.Event{})
		return err == nil
	})
	f.AwaitLog("data loss")
}

func TestBacklogOfCallbacksDoesNotHoldUpSend(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords = 4 })
	hang := make(chan struct{})
	defer close(hang)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 8 { // twice the buffer
		f.SendAsync(ctx, event.Event{}, func(producer.Result, error) { <-hang })
	}
	if r, err := f.Send(ctx, event.Event{}); err != nil || r.Offset != 8 {
		t.Errorf("Send = %+v, %v", r, err)
	}
}
