package producer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
	"github.com/kgen/kgen/internal/brokertest"
)

// withSpool replaces the fixture's producer with one that spools to dir.
func (f *fixture) withSpool(dir string, maxBytes int64) {
	store, err := spool.OpenDisk(dir, maxBytes)
	if err != nil {
		f.t.Fatal(err)
	}
	p, err := producer.NewSpooling(f.cfg, store, time.Second)
	if err != nil {
		f.t.Fatal(err)
	}
	f.Producer = p
	f.t.Cleanup(func() { _ = p.Close(f.t.Context()) })
}

func (f *fixture) outage() (end func()) {
	return f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1}).Remove
}

func (f *fixture) listed(dir string) string {
	var list strings.Builder
	if err := spool.ListDisk(dir, &list); err != nil {
		f.t.Fatal(err)
	}
	return list.String()
}

func TestLiveSendsNeverOvertakeTheSpool(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.BufferRecords = 50 })
	f.withSpool(t.TempDir(), 30_000)
	var want []string
	sendUntil := func(outcome producer.Outcome) {
		brokertest.Eventually(t, "a send to be "+string(outcome), func() bool {
			for range 5 {
				want = append(want, fmt.Sprint("a", len(want)))
				f.send(want[len(want)-1], 100)
			}
			ended := f.ended.All()
			return len(ended) > 0 && ended[len(ended)-1].Outcome == outcome
		})
	}
	sendUntil(producer.Acknowledged)
	end := f.outage()
	sendUntil(producer.Spooled)
	time.AfterFunc(2*time.Second, end) // long enough to fill the spool, and block
	sendUntil(producer.Acknowledged)

	for id, e := range f.outcomes(len(want)) {
		if e.err != nil {
			t.Fatalf("%s ended as %s: %v", id, e.Outcome, e.err)
		}
	}
	if err := f.Close(t.Context()); err != nil || !slices.Equal(f.FirstDeliveries(topic), want) {
		t.Errorf("Close = %v; first deliveries: %v", err, f.FirstDeliveries(topic))
	}
}

func TestFullSpoolFailsSendsAndDropsNone(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) { cfg.DeliveryTimeout = 6 * time.Second })
	f.cfg.Client.Brokers = []string{closedPort(t)} // from the start
	dir := t.TempDir()
	f.withSpool(dir, 3500)
	for _, id := range []string{"a1", "a2", "a3", "a4"} {
		f.send(id, 1000)
	}
	ended := f.outcomes(4)
	if e := ended["a3"]; e.Outcome != producer.Failed || !errors.Is(e.err, producer.ErrSpoolFull) || !e.Retryable || ended["a2"].Outcome != producer.Spooled {
		t.Errorf("outcomes: %+v", ended)
	}
	if err := f.Close(t.Context()); err != nil {
		t.Fatal(err)
	}

	f.cfg.Client.Brokers = f.ListenAddrs()
	f.withSpool(dir, 1<<20)
	f.send("a5", 1)
	brokertest.Eventually(t, "the spool to be sent", func() bool { return len(f.stored()) >= 3 })
	if got := f.FirstDeliveries(topic); !slices.Equal(got, []string{"a1", "a2", "a5"}) {
		t.Errorf("the topic holds %v", got)
	}
}

// closedPort returns the address of a broker that has gone.
func closedPort(t *testing.T) string {
	gone := brokertest.Start(t)
	defer gone.Close()
	return gone.ListenAddrs()[0]
}

func TestWhatAnotherProcessLeftIsSentOrSetAside(t *testing.T) {
	f := setUp(t, nil)
	dir := t.TempDir()
	store, err := spool.OpenDisk(dir, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	var entries [][]byte
	for _, e := range []event.Event{
		{ID: "nil"}, {ID: "refused", Key: []byte{}, Value: make([]byte, 50_000)}, {ID: "empty", Key: []byte{}, Value: []byte{}},
	} {
		entries = append(entries, spool.Entry{Topic: topic, Event: e, SpooledAt: time.Now().Add(-time.Hour)}.Encode())
	}
	entries = append(entries, spool.Entry{Topic: "another", Event: event.Event{ID: "astray"}}.Encode(), []byte("damaged"))
	if _, err := store.Append(t.Context(), entries); errors.Join(err, store.Close()) != nil {
		t.Fatal(err)
	}

	f.withSpool(dir, 1<<20)
	brokertest.Eventually(t, "the spool to empty", func() bool {
		list := f.listed(dir)
		return strings.Count(list, `"set-aside"`) == 3 && !strings.Contains(list, `"waiting"`)
	})
	if r := f.Read(topic); len(r) != 2 || r[0].Key != nil || r[0].Value != nil || r[1].Key == nil || r[1].Value == nil {
		t.Errorf("the topic holds %v", f.stored())
	}
	for _, want := range []string{"MESSAGE_TOO_LARGE", "meant for another", `"value":"damaged"`} {
		if !strings.Contains(f.listed(dir), want) {
			t.Errorf("the list has no %s", want)
		}
	}
}

func TestLostReplyIsSpooledAndSentAgainWithItsID(t *testing.T) {
	f := setUp(t, nil)
	f.withSpool(t.TempDir(), 1<<20)
	fault := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: -1})
	r, err := f.Send(t.Context(), event.Event{})
	fault.Remove()
	if err != nil || r.Outcome != producer.Spooled {
		t.Fatalf("Send = %+v, %v", r, err)
	}
	brokertest.Eventually(t, "the resend", func() bool { return len(f.stored()) > 0 })
	if got := f.FirstDeliveries(topic); !slices.Equal(got, []string{r.ID}) {
		t.Errorf("the topic holds %v", f.stored())
	}
}

func TestSpoolOfAnotherTopicIsRefused(t *testing.T) {
	f := setUp(t, nil)
	store, err := spool.OpenDisk(t.TempDir(), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := store.Append(t.Context(), [][]byte{spool.Entry{Topic: "another"}.Encode()}); err != nil {
		t.Fatal(err)
	}
	if _, err := producer.NewSpooling(f.cfg, store, time.Second); err == nil || !strings.Contains(err.Error(), "KAFKA_TOPIC") {
		t.Errorf("NewSpooling = %v", err)
	}
}

// forgetful is a store that reports a loss in one of its reads.
type forgetful struct {
	spool.Store
	readsLeft int
}

func (f *forgetful) Read(ctx context.Context) (spool.Page, error) {
	if f.readsLeft--; f.readsLeft == 0 {
		return spool.Page{}, spool.ErrLost
	}
	return f.Store.Read(ctx)
}

func TestLossFromTheSpoolIsLoggedLikeAnyOther(t *testing.T) {
	for name, read := range map[string]int{"at start": 1, "while draining": 2} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, nil)
			store, err := spool.OpenDisk(t.TempDir(), 1<<20)
			if err != nil {
				t.Fatal(err)
			}
			p, err := producer.NewSpooling(f.cfg, &forgetful{store, read}, time.Second)
			if err != nil {
				t.Fatal(err)
			}
			defer p.Close(t.Context())
			f.AwaitLog(`"level":"ERROR"`, `"msg":"data loss`)
		})
	}
}
