package service_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

type routes = map[string]service.Route[service.Nothing]

// shop reads orders, which have types, and refunds, which have none.
func shop() service.Definition {
	d := definition()
	d.Role, d.Consumer.CommitInterval, d.Consumer.RetryBackoff = service.RoleConsumer, 50*time.Millisecond, time.Millisecond
	d.Inputs = []service.Input{
		{Topic: "orders", Types: service.Types{From: service.TypeFromHeader("kind"), Handled: []string{"Placed", "Cancelled"}, Ignored: []string{"Viewed"}}},
		{Topic: "refunds", OwnIDs: true},
	}
	return d
}

func record(id, kind, value string) *kgo.Record {
	return event.Event{ID: id, Key: []byte("k"), Value: []byte(value), Headers: event.Headers{{Key: "kind", Value: []byte(kind)}}}.Record("")
}

// noting returns the routes of shop, each of which notes its name and its message's id.
func noting(seen *brokertest.List[string]) routes {
	all := routes{}
	for _, name := range []string{"Placed", "Cancelled", "refunds"} {
		all[name] = chain{Decode: decode, Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
			seen.Add(name + " " + msg.ID)
			return nil, nil
		}}
	}
	return all
}

// run runs a service until the test ends, or stop is called.
func run(t *testing.T, d service.Definition, cfg service.Config, all routes) (svc *service.Service, stop func() error) {
	t.Helper()
	svc, err := service.OpenRoutes(t.Context(), d, cfg, all)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	return svc, brokertest.Go(t, svc.Run)
}

func deadLetters(t *testing.T, d service.Definition, cfg service.Config) string {
	t.Helper()
	var out bytes.Buffer
	if _, err := d.ListDeadLetters(t.Context(), cfg, deadletter.Listing{All: true}, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRecordIsHandledIgnoredOrDeadLetteredByItsType(t *testing.T) {
	for _, ignoreOthers := range []bool{false, true} {
		t.Run(fmt.Sprint("ignoring others ", ignoreOthers), func(t *testing.T) {
			t.Parallel()
			b, d := brokertest.Start(t, kfake.NumBrokers(1)), shop()
			d.Inputs[0].Types.IgnoreOthers = ignoreOthers
			cfg := configOn(t, b, d)
			b.Produce("orders", record("1", "Placed", "a"), record("2", "Viewed", "a"), record("3", "Shipped", "a"),
				record("4", "", "a"), record("5", `"Placed"`, "a"), record("6", "Cancelled", "a"))
			b.Produce("refunds", record("7", "Viewed", "a"))
			var seen brokertest.List[string]
			svc, _ := run(t, d, cfg, noting(&seen))
			b.AwaitCommit("g", "orders", 0, 6)
			b.AwaitCommit("g", "refunds", 0, 1)

			if got := slices.Sorted(slices.Values(seen.All())); !slices.Equal(got, []string{"Cancelled 6", "Placed 1", "refunds 7"}) {
				t.Errorf("handled %q", got)
			}
			wantDead, ignored := []string{"3", "4", "5"}, 1
			if ignoreOthers {
				wantDead, ignored = wantDead[1:], 2
			}
			if got := b.IDs("orders.g.dlt"); !slices.Equal(got, wantDead) {
				t.Errorf("the dead letters are %q, want %q:\n%s", got, wantDead, deadLetters(t, d, cfg))
			}
			metrics := httptest.NewRecorder()
			svc.Handler().ServeHTTP(metrics, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
			for _, want := range []string{
				fmt.Sprintf(`kgen_records_total{group="g",outcome="ignored",service="s",topic="orders"} %d`, ignored),
				`kgen_records_total{group="g",outcome="handled",service="s",topic="refunds"} 1`,
			} {
				if !strings.Contains(metrics.Body.String(), want) {
					t.Errorf("the metrics lack %s:\n%s", want, metrics.Body)
				}
			}
			if lag, err := d.Lag(t.Context(), cfg); err != nil || lag.Instances != 1 || len(lag.Inputs) != 2 {
				t.Errorf("Lag = %+v, %v; want one instance, and two inputs", lag, err)
			}
		})
	}
}

func TestInputsKeepTheirIDsApartAndTheFirstKeepsItsOwn(t *testing.T) {
	t.Parallel()
	b, redis := brokertest.Start(t, kfake.NumBrokers(1)), miniredis.RunT(t)
	var seen brokertest.List[string]
	start := func(d service.Definition, all routes) func() error {
		d.Dedupe.Store = redisstore.NewLeaseGuard()
		cfg := configOn(t, b, d)
		cfg.RedisURL = "redis://" + redis.Addr()
		_, stop := run(t, d, cfg, all)
		return stop
	}
	before := shop()
	before.Inputs = []service.Input{{Topic: "orders"}}
	stop := start(before, routes{"orders": noting(&seen)["Placed"]})
	b.Produce("orders", record("1", "Placed", "a"))
	b.AwaitCommit("g", "orders", 0, 1)
	if err := stop(); err != nil {
		t.Fatal(err)
	}

	after := shop()
	slices.Reverse(after.Inputs)
	start(after, noting(&seen))
	b.Produce("refunds", record("1", "", "a"), record("1", "", "a"))
	b.Produce("orders", record("1", "Placed", "a"), record("2", "Placed", "a"), record("2", "Placed", "a"), record("2", "Cancelled", "a"))
	b.AwaitCommit("g", "refunds", 0, 2)
	b.AwaitCommit("g", "orders", 0, 5)
	if got := slices.Sorted(slices.Values(seen.All())); !slices.Equal(got, []string{"Placed 1", "Placed 2", "refunds 1"}) {
		t.Errorf("handled %q", got)
	}
	if got := b.IDs("orders.g.dlt"); !slices.Equal(got, []string{"2"}) {
		t.Errorf("the dead letters are %q, want the event that differs from another only by its type", got)
	}
}

func TestBlockedInputHoldsUpNoOtherAndIsSkippedByItsTopic(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), shop()
	d.Inputs[0].OnFailure = service.OnFailureBlock
	cfg := configOn(t, b, d)
	cfg.Log = b.Config().Log
	b.Produce("orders", record("1", "Shipped", "a"))
	b.Produce("refunds", record("2", "", "a"))
	var seen brokertest.List[string]
	_, stop := run(t, d, cfg, noting(&seen))
	b.AwaitLog("KAFKA_SKIP=orders:0:0")
	b.AwaitCommit("g", "refunds", 0, 1)
	if err := stop(); err != nil || b.Committed("g", "orders", 0) != 0 {
		t.Fatalf("the blocked record was committed, or the stop failed: %v", err)
	}

	t.Run("rewind", func(t *testing.T) {
		move := service.Move{To: "earliest", Apply: true}
		if err := d.Rewind(t.Context(), cfg, move, new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "--topic") {
			t.Errorf("Rewind of no topic in particular = %v", err)
		}
		cfg := cfg
		cfg.Only = "refunds"
		if err := d.Rewind(t.Context(), cfg, move, new(bytes.Buffer)); err != nil {
			t.Fatal(err)
		}
	})
	cfg.Skip = deadletter.Positions{{Topic: "orders"}: true}
	run(t, d, cfg, noting(&seen))
	b.AwaitCommit("g", "orders", 0, 1)
	b.AwaitCommit("g", "refunds", 0, 1)
	if got := seen.All(); !slices.Equal(got, []string{"refunds 2", "refunds 2"}) || !slices.Equal(b.IDs("orders.g.dlt"), []string{"1"}) {
		t.Errorf("handled %q, and the dead letters are:\n%s", got, deadLetters(t, d, cfg))
	}
}

func TestReplayCoversEveryInputOrTheChosenOne(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), shop()
	cfg := configOn(t, b, d)
	b.Produce("orders", record("1", "Placed", "a"))
	b.Produce("refunds", record("2", "", "a"))
	failing := chain{Decode: func(consumer.Record) (string, error) { return "", errors.New("a bug") }, Handle: ignore}
	run(t, d, cfg, routes{"Placed": failing, "Cancelled": failing, "refunds": failing})
	b.AwaitCommit("g", "orders", 0, 1)
	b.AwaitCommit("g", "refunds", 0, 1)

	var seen brokertest.List[string]
	for _, only := range []string{"refunds", ""} {
		cfg.Only = only
		svc, err := service.OpenRoutes(t.Context(), d, cfg, noting(&seen))
		if err != nil {
			t.Fatal(err)
		}
		if summary, err := svc.ReplayDeadLetters(t.Context(), deadletter.Selection{}); errors.Join(err, svc.Close(t.Context())) != nil || summary.Handled != 1 {
			t.Errorf("replaying %q: %+v, %v", only, summary, err)
		}
	}
	if got := seen.All(); !slices.Equal(got, []string{"refunds 2", "Placed 1"}) {
		t.Errorf("replayed %q", got)
	}
}

func TestSampleReachesItsHandlerWhereverItsIDAndTypeAre(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), shop()
	d.Inputs[0].Types.From, d.Inputs[0].ID = service.TypeFromField("meta.kind"), service.IDFromField("meta.id")
	d.Inputs[1].ID = service.IDFromHeader("ce_id")
	cfg := configOn(t, b, d)
	for i, s := range []service.Sample{{}, {Type: "Cancelled"}, {Topic: "refunds"}} {
		s.ID, s.Value = fmt.Sprint(i), []byte(`{"amount":1}`)
		if _, err := d.SendSample(t.Context(), cfg, s); err != nil {
			t.Fatal(err)
		}
	}
	var seen brokertest.List[string]
	run(t, d, cfg, noting(&seen))
	brokertest.Eventually(t, "three samples", func() bool { return seen.Len() == 3 })
	if got := slices.Sorted(slices.Values(seen.All())); !slices.Equal(got, []string{"Cancelled 1", "Placed 0", "refunds 2"}) {
		t.Errorf("handled %q", got)
	}
}

func TestRoutesMustMatchTheInputs(t *testing.T) {
	for want, change := range map[string]func(*service.Definition, routes){
		"no route for Cancelled":       func(_ *service.Definition, r routes) { delete(r, "Cancelled") },
		"Viewed would never be called": func(_ *service.Definition, r routes) { r["Viewed"] = r["Placed"] },
		"refunds: the chain needs ID":  func(d *service.Definition, _ routes) { d.Inputs[1].ID = service.IDFromFunc() },
		"OwnIDs on all inputs but one": func(d *service.Definition, _ routes) { d.Inputs[1].OwnIDs = false },
		"need both From and Handled":   func(d *service.Definition, _ routes) { d.Inputs[0].Types.From = service.TypeSource{} },
	} {
		d, all := shop(), noting(nil)
		change(&d, all)
		if _, err := service.OpenRoutes(t.Context(), d, d.DefaultConfig(), all); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEachTopicIsRenamedByItsOwnVariable(t *testing.T) {
	d := shop()
	d.Topics.Outputs = []string{"audit.v1"}
	for variables, want := range map[string]string{
		"": "orders refunds audit.v1",
		"KAFKA_TOPIC_REFUNDS=r KAFKA_TOPIC_AUDIT_V1=a": "orders r a",
		"KAFKA_OUTPUT_TOPIC=a":                         "orders refunds a",
		"KAFKA_TOPIC=prod.orders":                      "KAFKA_TOPIC: the service has several such topics: unset it, and rename each with its own variable, such as KAFKA_TOPIC_ORDERS",
		"KAFKA_OUTPUT_TOPIC=a KAFKA_TOPIC_AUDIT_V1=b":  "KAFKA_OUTPUT_TOPIC: KAFKA_TOPIC_AUDIT_V1 gives the same topic another name",
		"KAFKA_TOPIC_REFUNDS=orders":                   "KAFKA_TOPIC_REFUNDS: another input has that name",
		"KAFKA_TOPIC_AUDIT_V1=refunds":                 "KAFKA_TOPIC_AUDIT_V1: it must differ",
		"KAFKA_TOPIC_AUDIT_V1=refunds.g.dlt":           "KAFKA_TOPIC_AUDIT_V1: the service keeps that name",
		"KAFKA_SKIP=0:1":                               "KAFKA_SKIP: want TOPIC:PARTITION:OFFSET",
		"KAFKA_SKIP=refunds:0:1 KAFKA_TOPIC_REFUNDS=r": "KAFKA_SKIP: want TOPIC:PARTITION:OFFSET, with one of the topics orders, r",
	} {
		t.Run(variables, func(t *testing.T) {
			for pair := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			cfg, err := d.ConfigFromEnv()
			got := strings.Join(append(d.InputTopics(cfg), d.OutputTopics(cfg)...), " ")
			if err != nil {
				got = err.Error()
			}
			if !strings.HasPrefix(got, want) {
				t.Errorf("got %s\nwant %s", got, want)
			}
		})
	}
}

func TestInputsThatCodeGivesOneNameAreRefused(t *testing.T) {
	d := shop()
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.Topics["refunds"] = []string{"127.0.0.1:1"}, "orders"
	if _, err := service.OpenRoutes(t.Context(), d, cfg, noting(nil)); err == nil || !strings.Contains(err.Error(), "another input has that name") {
		t.Errorf("OpenRoutes = %v", err)
	}
}
