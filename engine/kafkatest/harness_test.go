package kafkatest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/kafkatest"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/rig/memredis"
	"github.com/kgen/kgen/engine/service"
)

type (
	message = consumer.Message[string]
	plain   = service.Chain[string, service.Nothing]
	harness = kafkatest.Harness[wiring]
)

type wiring struct{ *service.Service }

func (w wiring) Engine() *service.Service { return w.Service }

func decode(r consumer.Record) (string, error) {
	if string(r.Value) == "noise" {
		return "", consumer.ErrIgnore
	}
	return string(r.Value), nil
}

// start opens a processor, unless d has another role.
func start[T any](t testing.TB, d service.Definition, configure func(*service.Config) error, chain service.Chain[string, T]) *harness {
	t.Helper()
	d.Name, d.Topics.Main, d.Consumer.Group, chain.Decode = "parcels", "scans", "parcels", decode
	if d.Role == "" {
		d.Role, d.Topics.Outputs = service.RoleProcessor, []string{"notices"}
	}
	open := func(cfg service.Config) (wiring, error) {
		s, err := service.Open(t.Context(), d, cfg, chain)
		return wiring{s}, err
	}
	return kafkatest.Start(t, d.DefaultConfig(), kafkatest.Options[T]{Configure: configure}, open, kafkatest.Redis(memredis.Start))
}

// echo passes a value on, unless that says how to fail.
func echo(_ context.Context, _ service.Nothing, msg message) ([]event.Event, error) {
	switch msg.Value {
	case "bad":
		return nil, consumer.Permanent(errors.New("a bad scan"))
	case "flaky":
		return nil, fmt.Errorf("attempt %d failed", msg.Attempt)
	case "outage":
		return nil, consumer.Outage(fmt.Errorf("attempt %d met an outage", msg.Attempt))
	case "panic":
		panic("at the depot")
	}
	return []event.Event{{Key: msg.Key, Value: []byte(msg.Value)}}, nil
}

// echoAll is echo for batches, whose values it notes in calls.
func echoAll(calls *[]string, blames bool) plain {
	return plain{HandleBatch: func(ctx context.Context, none service.Nothing, msgs []message) (all [][]event.Event, _ error) {
		var values []string
		for _, msg := range msgs {
			values = append(values, msg.Value)
		}
		*calls = append(*calls, strings.Join(values, " "))
		for i, msg := range msgs {
			events, err := echo(ctx, none, msg)
			if err != nil && blames {
				return nil, consumer.Blame(i, err)
			} else if err != nil {
				return nil, err
			}
			all = append(all, events)
		}
		return all, nil
	}}
}

func scans(key string, values ...string) (events []kafkatest.Event) {
	for _, value := range values {
		events = append(events, kafkatest.Event{Key: key, Value: value})
	}
	return events
}

func wantSent(t *testing.T, k *harness, want ...string) {
	t.Helper()
	var got []string
	for _, r := range k.Sent() {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("sent %q, want %q", got, want)
	}
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{}, nil, plain{Handle: echo})
	results := k.DeliverAll(scans("p1", "in", "noise", "bad", "panic", "out")...)
	results[0].WantHandled()
	results[1].WantIgnored()
	results[2].WantDeadLetter("a bad scan")
	results[3].WantDeadLetter("at the depot")
	k.Redeliver(results[4].WantHandled()).WantHandled()
	wantSent(t, k, "in", "out", "out")
	if sent := k.Sent("notices"); sent[1].ID != sent[2].ID || sent[0].ID == sent[1].ID {
		t.Errorf("only the repeated output should repeat an id: %+v", sent)
	}
}

func TestRetriesCountAttemptsAndHoldUpTheirKey(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{Consumer: service.Consumer{MaxAttempts: 2, RetryBackoff: time.Hour}}, nil, plain{Handle: echo})
	results := k.DeliverAll(slices.Concat(scans("p1", "flaky", "behind"), scans("p2", "other", "outage"))...)
	results[0].WantRetry("attempt 1 failed")
	results[1].WantWaiting()
	results[2].WantHandled()
	k.Retry()
	results[0].WantDeadLetter("attempt 2 failed")
	results[1].WantHandled()
	results[3].WantRetry("attempt 1 met an outage")
	wantSent(t, k, "other", "behind")
}

func TestBlockedRecordIsRetrying(t *testing.T) {
	t.Parallel()
	d := service.Definition{Order: service.OrderPartition, Consumer: service.Consumer{OnFailure: service.OnFailureBlock}}
	results := start(t, d, nil, plain{Handle: echo}).DeliverAll(slices.Concat(scans("p1", "bad"), scans("p2", "in"))...)
	results[0].WantRetry("a bad scan")
	results[1].WantWaiting()
}

func TestRedeliveryAbortsATransactionsOutputs(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{Guarantee: service.ExactlyOnce}, nil, plain{Handle: echo})
	results := k.DeliverAll(scans("p1", "bad", "in")...)
	results[0].WantDeadLetter("a bad scan")
	k.Redeliver(results[1]).WantHandled()
	wantSent(t, k, "in")
}

func TestFailedBatchIsSearched(t *testing.T) {
	t.Parallel()
	for blames, want := range map[bool][]string{
		true:  {"a b bad c", "a b", "bad", "c", "d"},
		false: {"a b bad c", "a b", "bad c", "bad", "c", "d"},
	} {
		var calls []string
		k := start(t, service.Definition{Consumer: service.Consumer{BatchRecords: 4}}, nil, echoAll(&calls, blames))
		k.DeliverAll(scans("p1", "a", "b", "bad", "c", "d")...)[2].WantDeadLetter("a bad scan")
		wantSent(t, k, "a", "b", "c", "d")
		if !slices.Equal(calls, want) {
			t.Errorf("with blame %t, the batches were %q, want %q", blames, calls, want)
		}
	}
}

func TestBatchWaitsTogetherInAnOutage(t *testing.T) {
	t.Parallel()
	results := start(t, service.Definition{}, nil, echoAll(new([]string), false)).DeliverAll(slices.Concat(scans("p1", "a", "b"), scans("p2", "outage"))...)
	results[0].WantRetry("outage")
	results[1].WantWaiting()
	results[2].WantRetry("outage")
}

func TestAtMostOnceKeepsTheErrorOfASkip(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{Guarantee: service.AtMostOnce}, nil, echoAll(new([]string), false))
	for _, r := range append(k.DeliverAll(scans("p1", "a", "flaky")...), k.Deliver(kafkatest.Event{Value: "flaky"})) {
		r.WantSkipped("attempt 1 failed")
	}
}

func TestLeaseTellsAResendFromAReusedID(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{Dedupe: service.Dedupe{Store: redisstore.NewLeaseGuard()}}, nil, plain{Handle: echo})
	first := k.Deliver(kafkatest.Event{ID: "s1", Value: "in"}).WantHandled()
	k.Redeliver(first).WantDuplicate()
	k.Deliver(kafkatest.Event{ID: "s1", Value: "in"}).WantDuplicate()
	k.Deliver(kafkatest.Event{ID: "s1", Value: "out"}).WantDeadLetter(consumer.IDReused)
	wantSent(t, k, "in")
}

func TestParkedVersionsFollowTheirRecords(t *testing.T) {
	t.Parallel()
	d := service.Definition{Role: service.RoleConsumer, Guarantee: service.ExactlyOnce, Dedupe: service.Dedupe{Store: redisstore.NewVersionGuard()}}
	failures := map[string]error{"2": errors.New("not yet"), "3": consumer.Permanent(errors.New("never"))}
	k := start(t, d, nil, service.Chain[string, *redisstore.Commands]{
		Version: func(msg message) (int64, error) { return strconv.ParseInt(msg.Value, 10, 64) },
		Handle: func(_ context.Context, _ *redisstore.Commands, msg message) ([]event.Event, error) {
			return nil, failures[msg.Value]
		},
	})
	results := k.DeliverAll(scans("p1", "3", "2", "1")...)
	results[1].WantParked()
	results[2].WantRetry("parked version 2")
	delete(failures, "2")
	k.Retry()
	results[0].WantDeadLetter("never")
	results[1].WantHandled()
	results[2].WantHandled()
}

func TestEnvelopesDelaysAndMiddleware(t *testing.T) {
	t.Parallel()
	d := service.Definition{
		ID: service.IDFromHeader("ce_id"), Consumer: service.Consumer{Delay: time.Hour},
		Envelopes: map[string]service.Envelope{"scans": cloudevents.Structured, "notices": cloudevents.Structured},
	}
	var seen consumer.Record
	k := start(t, d, func(cfg *service.Config) error {
		cfg.Middleware = append(cfg.Middleware, func(ctx context.Context, call service.Call, next func(context.Context) error) error {
			seen = call.Records[0]
			return next(ctx)
		})
		return nil
	}, plain{Handle: echo})
	k.Deliver(kafkatest.Event{ID: "s1", Value: struct{ Depot int }{7}}).WantHandled()
	if seen.ID != "s1" || time.Since(seen.Timestamp) < time.Hour {
		t.Errorf("the middleware saw %+v, want s1 from an hour ago", seen)
	}
	k.Deliver(kafkatest.Event{Value: `{"Depot":7}`, Raw: true}).WantDeadLetter("CloudEvent")
	wantSent(t, k, `{"Depot":7}`)
}

func TestSentWaitsForQueuedSends(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{Role: service.RoleBoth}, nil, plain{Handle: echo})
	var want []string
	for i := range 200 {
		want = append(want, strconv.Itoa(i))
		k.Service.Producer().SendAsync(t.Context(), event.Event{Key: []byte("p1"), Value: []byte(want[i])}, nil)
	}
	wantSent(t, k, want...)
}

func TestNoSettingLeadsToAnotherServer(t *testing.T) {
	decoy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer decoy.Close()
	addr := decoy.Addr().String()
	t.Setenv("KAFKA_BROKERS", addr)
	t.Setenv("REDIS_URL", "redis://"+addr)
	k := start(t, service.Definition{Dedupe: service.Dedupe{Store: redisstore.NewLeaseGuard()}}, func(cfg *service.Config) error {
		cfg.Brokers, cfg.RedisURL, cfg.HTTPAddr = []string{addr}, "redis://"+addr, addr
		cfg.ClientOptions = func() []kgo.Opt { return []kgo.Opt{kgo.SeedBrokers(addr)} }
		return nil
	}, plain{Handle: echo})
	k.Deliver(kafkatest.Event{Value: "in"}).WantHandled()
	wantSent(t, k, "in")
	_ = decoy.SetDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := decoy.Accept(); err == nil {
		t.Error("the harness connected to the configured address")
	}
}

func TestNoGoroutineOutlivesATest(t *testing.T) {
	before := runtime.NumGoroutine()
	t.Run("one", func(t *testing.T) {
		k := start(t, service.Definition{Dedupe: service.Dedupe{Store: redisstore.NewLeaseGuard()}}, nil, plain{Handle: echo})
		k.DeliverAll(scans("p1", "in", "bad", "flaky")...)
		wantSent(t, k, "in")
	})
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			stacks := make([]byte, 1<<20)
			t.Fatalf("there were %d goroutines, and now:\n%s", before, stacks[:runtime.Stack(stacks, true)])
		}
	}
}

// fatal is a test that keeps the message of its failure.
type fatal struct {
	testing.TB
	message string
}

func (f *fatal) Fatal(args ...any) { f.Fatalf("%s", fmt.Sprint(args...)) }

func (f *fatal) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMistakesEndTheTest(t *testing.T) {
	t.Parallel()
	k := start(t, service.Definition{}, nil, plain{Handle: func(ctx context.Context, none service.Nothing, msg message) ([]event.Event, error) {
		if msg.Tombstone {
			return nil, kafkatest.ErrNoRoute
		}
		return echo(ctx, none, msg)
	}})
	for _, c := range []struct {
		want string
		do   func(*harness)
	}{
		{"no record is retrying", func(k *harness) { k.Retry() }},
		{"got handled, want duplicate", func(k *harness) { k.Deliver(kafkatest.Event{Value: "in"}).WantDuplicate() }},
		{"got dead_lettered (a bad scan), want handled", func(k *harness) { k.Deliver(kafkatest.Event{Value: "bad"}).WantHandled() }},
		{`want "lost" in its error`, func(k *harness) { k.Deliver(kafkatest.Event{Value: "bad"}).WantDeadLetter("lost") }},
		{"call Retry first", func(k *harness) { k.DeliverAll(scans("p1", "flaky", "in")...)[1].WantHandled() }},
		{`does not read "scan"`, func(k *harness) { k.Deliver(kafkatest.Event{Topic: "scan"}) }},
		{`does not write "scans"`, func(k *harness) { k.Sent("scans") }},
		{"a Raw event has no ID", func(k *harness) { k.Deliver(kafkatest.Event{ID: "s1", Raw: true}) }},
		{"has no route", func(k *harness) { k.Deliver(kafkatest.Event{}) }},
	} {
		f, ended := &fatal{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			c.do(k.In(f))
		}()
		if <-ended; !strings.Contains(f.message, c.want) {
			t.Errorf("the test ended with %q, want %q in that", f.message, c.want)
		}
	}
}
