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

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
	"github.com/kgen/kgen/internal/brokertest"
)

// The second destination has another name in Kafka. The third does not exist.
const audit, auditInKafka, absent = "audit", "prod.audit", "absent"

func setUpSeveral(t *testing.T, change func(*producer.Config)) *fixture {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.Tally = new(producer.Tally)
		cfg.Others = []producer.Destination{
			{Name: audit, Topic: auditInKafka, Order: producer.Unordered, Stamp: event.StampHeader("ce_id")},
			{Topic: absent},
		}
		if change != nil {
			change(cfg)
		}
	})
	if err := f.CreateTopic(auditInKafka, 1, nil); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEventGoesToTheTopicThatItNames(t *testing.T) {
	f := setUpSeveral(t, nil)
	for _, tc := range [][2]string{{"", topic}, {topic, topic}, {audit, audit}, {auditInKafka, audit}} {
		if r, err := f.Send(t.Context(), event.Event{ID: "to " + tc[0], Topic: tc[0]}); err != nil || r.Topic != tc[1] {
			t.Errorf("a send to %q gave %+v, %v", tc[0], r, err)
		}
	}
	if got := slices.Concat(f.stored(), f.IDs(auditInKafka)); !slices.Equal(got, []string{"to ", "to out", "to audit", "to prod.audit"}) || len(f.stored()) != 2 {
		t.Errorf("the topics hold %q", got)
	}
	stamp := func(topic string) string { return string(event.Headers(f.Read(topic)[0].Headers).Get("ce_id")) }
	if stamp(topic) != "" || stamp(auditInKafka) != "to audit" {
		t.Errorf("the stamps are %q and %q", stamp(topic), stamp(auditInKafka))
	}
}

func TestUndeclaredTopicFailsForGoodAndNothingIsSent(t *testing.T) {
	f := setUpSeveral(t, nil)
	stray := event.Event{Topic: "audits"}
	var endings []ending
	r, err := f.Send(t.Context(), stray)
	endings = append(endings, ending{r, err})
	f.SendAsync(t.Context(), stray, func(r producer.Result, err error) { endings = append(endings, ending{r, err}) })
	b := producer.NewBatcher(f.cfg, "b1", 5*time.Second)
	defer b.Close(t.Context())
	results, err := b.SendBatch(t.Context(), []event.Event{{}, stray})
	endings = append(endings, ending{results[1], err})
	for _, e := range endings {
		if !errors.Is(e.err, event.ErrUndeclared) || e.Outcome != producer.Failed || e.Retryable || e.ID == "" || !strings.Contains(e.err.Error(), "out, audit, absent") {
			t.Errorf("it ended as %+v", e)
		}
	}
	acknowledged, err := f.SendAll(t.Context(), []event.Event{{}, stray})
	if !errors.Is(err, event.ErrUndeclared) || len(acknowledged) > 0 || len(f.stored()) > 0 {
		t.Errorf("SendAll = %v, %v, and the topic holds %v", acknowledged, err, f.stored())
	}
	if got := f.cfg.Tally.Sends(); got != (producer.Sends{Failed: 6}) || len(endings) != 3 {
		t.Errorf("the tally is %+v, after %d endings", got, len(endings))
	}
}

func TestStalledTopicFillsOnlyItsShareOfTheBuffer(t *testing.T) {
	f := setUpSeveral(t, func(cfg *producer.Config) { cfg.BufferRecords, cfg.BufferBytes = 30, 30_000 })
	stall := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.RequestTimedOut, Count: -1})
	for i := range 10 {
		f.send(fmt.Sprint("a", i), 1)
	}
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if r, err := f.Send(brief, event.Event{}); r.Outcome != producer.Failed {
		t.Errorf("a send beyond the topic's share ended as %+v, %v", r, err)
	}
	for range 50 {
		if _, err := f.Send(t.Context(), event.Event{Topic: audit}); err != nil {
			t.Fatal(err)
		}
	}
	if f.ended.Len() > 0 {
		t.Errorf("the other topic's sends were over only after %+v", f.ended.All())
	}
	stall.Remove()
	if err := f.Close(t.Context()); err != nil || f.ended.Len() != 10 {
		t.Errorf("Close = %v, after %d callbacks", err, f.ended.Len())
	}
}

func TestSendEachGivesEachTopicItsOwnOrderAndOutcome(t *testing.T) {
	f := setUpSeveral(t, nil)
	key, tooLarge := []byte("k"), make([]byte, 200_000)
	errs, err := f.SendEach(t.Context(), []event.Event{
		{ID: "1", Key: key, Topic: absent},
		{ID: "2", Key: key},
		{ID: "3", Key: key, Topic: audit, Value: tooLarge},
		{ID: "4", Key: key, Value: tooLarge},
		{ID: "5", Key: key, Topic: audit},
		{ID: "6", Key: key},
	})
	want := []error{kerr.UnknownTopicOrPartition, nil, event.ErrTooLarge, event.ErrTooLarge, nil, producer.ErrBehindFailure}
	if err != nil || !slices.EqualFunc(errs, want, errors.Is) {
		t.Errorf("SendEach = %v, %v", errs, err)
	}
	if got := slices.Concat(f.stored(), f.IDs(auditInKafka)); !slices.Equal(got, []string{"2", "5"}) {
		t.Errorf("the topics hold %v", got)
	}
}

func TestCloseCountsOnlySendsThatNobodyKeeps(t *testing.T) {
	f := setUpSeveral(t, nil)
	f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: auditInKafka, Err: kerr.RequestTimedOut, Count: -1})
	f.SendAsync(t.Context(), event.Event{Topic: audit}, func(producer.Result, error) {})
	ctx, cancel := context.WithCancel(t.Context())
	stop := brokertest.Go(t, func(ctx context.Context) error {
		_, err := f.SendEach(ctx, []event.Event{{Topic: audit}, {}})
		return err
	})
	brokertest.Eventually(t, "the first topic's event", func() bool { return len(f.stored()) > 0 })
	if err := stop(); !errors.Is(err, context.Canceled) {
		t.Errorf("SendEach = %v", err)
	}
	cancel()
	if err := f.Close(ctx); err == nil || !strings.Contains(err.Error(), "1 sends failed") {
		t.Errorf("Close = %v", err)
	}
}

func TestBatchSpansTopics(t *testing.T) {
	f := setUpSeveral(t, nil)
	b := producer.NewBatcher(f.cfg, "b1", 5*time.Second)
	defer b.Close(t.Context())
	send := func(id, second string) error {
		_, err := b.SendBatch(t.Context(), []event.Event{{ID: id}, {ID: id, Topic: second}})
		return err
	}
	refusal := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: auditInKafka, Err: kerr.InvalidRecord, Count: -1})
	refused := send("refused", audit)
	refusal.Remove()
	writes := f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1})
	if missing := send("missing", absent); !errors.Is(refused, kerr.InvalidRecord) || !errors.Is(missing, kerr.UnknownTopicOrPartition) || writes.Hits() > 0 {
		t.Errorf("the batches gave %v and %v, the second after %d writes", refused, missing, writes.Hits())
	}
	if err := send("whole", audit); err != nil {
		t.Fatal(err)
	}
	if got := slices.Concat(f.stored(), f.IDs(auditInKafka)); !slices.Equal(got, []string{"whole", "whole"}) {
		t.Errorf("the topics hold %v", got)
	}
}

func TestBatchForATopicThatIsWhollyDownDoesNotWait(t *testing.T) {
	f := setUpSeveral(t, nil)
	f.TakeDown(auditInKafka, 0, kerr.LeaderNotAvailable, topic)
	b := producer.NewBatcher(f.cfg, "b1", 5*time.Second)
	defer b.Close(t.Context())
	if results, err := b.SendBatch(t.Context(), []event.Event{{}, {Topic: audit}}); !errors.Is(err, availability.ErrDown) || !results[0].Retryable {
		t.Errorf("SendBatch = %+v, %v", results, err)
	}
}

func TestSpoolIsRefusedForSeveralTopics(t *testing.T) {
	f := setUpSeveral(t, nil)
	store, err := spool.OpenDisk(t.TempDir(), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := producer.NewSpooling(f.cfg, store, time.Second); err == nil || !strings.Contains(err.Error(), "one topic") {
		t.Errorf("NewSpooling = %v", err)
	}
}
