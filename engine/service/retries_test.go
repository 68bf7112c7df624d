package service_test

import (
	"bytes"
	"context"
	"errors"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

var errLater = consumer.RetryAfter(errors.New("try later"), time.Hour)

func durable() service.Definition {
	d := definition()
	d.Role, d.Retries.Queue = service.RoleConsumer, retry.Topic{}
	d.Consumer.CommitInterval, d.Consumer.RetryBackoff = 50*time.Millisecond, time.Millisecond
	return d
}

func keyed(key, value string) *kgo.Record {
	return event.Event{ID: strconv.Quote(key + value), Key: []byte(key), Value: []byte(value)}.Record("")
}

func listRetries(t *testing.T, d service.Definition, cfg service.Config) string {
	t.Helper()
	var out bytes.Buffer
	if _, err := d.ListRetries(t.Context(), cfg, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// runOnRedis runs a service whose effect is to add each value to a list under its key.
func runOnRedis(t *testing.T, d service.Definition, cfg service.Config, fails func(consumer.Message[string]) error) {
	c := service.Chain[string, *redisstore.Commands]{Decode: decode, Handle: func(_ context.Context, tx *redisstore.Commands, msg consumer.Message[string]) ([]event.Event, error) {
		tx.Queue("RPUSH", string(msg.Key), msg.Value)
		return nil, fails(msg)
	}}
	if d.Store().Method == service.ByVersion {
		c.Version = func(msg consumer.Message[string]) (int64, error) { return strconv.ParseInt(msg.Value, 10, 64) }
	}
	svc, err := service.Open(t.Context(), d, cfg, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	brokertest.Go(t, svc.Run)
}

func awaitList(t *testing.T, redis *miniredis.Miniredis, key string, want ...string) {
	t.Helper()
	brokertest.Eventually(t, key+" to be "+strings.Join(want, " "), func() bool {
		got, _ := redis.List(key) // it is empty until it exists
		return slices.Equal(got, want)
	})
}

func TestOperatorListsAndWakesKeys(t *testing.T) {
	t.Parallel()
	b, d := brokertest.Start(t, kfake.NumBrokers(1)), durable()
	cfg, long := configOn(t, b, d), "x"+strings.Repeat("é", 150)
	var healed atomic.Bool
	var handled brokertest.List[string]
	svc, _ := run(t, d, cfg, routes{"in": chain{Decode: decode, Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
		if !healed.Load() {
			return nil, errLater
		}
		handled.Add(msg.Value)
		return nil, nil
	}}})
	b.Produce("in", keyed("<a>", "1"), keyed("<a>", "2"), keyed("\x00\xff", "3"), keyed(long, "4"))
	b.AwaitCommit("g", "in", 0, 4)

	metrics := httptest.NewRecorder()
	svc.Handler().ServeHTTP(metrics, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	for name, want := range map[string]string{"kgen_retry_waiting_records{": "} 4", "kgen_retry_waiting_keys{": "} 3"} {
		_, rest, _ := strings.Cut(metrics.Body.String(), name)
		if line, _, _ := strings.Cut(rest, "\n"); !strings.HasSuffix(line, want) {
			t.Errorf("%s%s does not end in %s", name, line, want)
		}
	}
	listed := listRetries(t, d, cfg)
	for _, want := range []string{`{"topic":"in","partition":0,"key":"<a>","records":2,"offset":0,"attempts":1,"since":"`, `"key":"0x00ff"`, `éé","records":1`, `"error":"try later"`} {
		if !strings.Contains(listed, want) {
			t.Errorf("the listing lacks %s:\n%s", want, listed)
		}
	}

	for due, want := range map[service.Due]string{{}: "say which", {Key: "a", All: true}: "say which", {Key: "b"}: "retries list"} {
		if _, err := d.RetryNow(t.Context(), cfg, due); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", due, err)
		}
	}
	healed.Store(true)
	for _, key := range []string{"0x00ff", long} {
		if n, err := d.RetryNow(t.Context(), cfg, service.Due{Key: key}); n != 1 || err != nil {
			t.Fatalf("%s woke %d keys: %v", key, n, err)
		}
	}
	brokertest.Eventually(t, "one key to be left", func() bool { return strings.Count(listRetries(t, d, cfg), "\n") == 1 })
	if got := slices.Sorted(slices.Values(handled.All())); !slices.Equal(got, []string{"3", "4"}) {
		t.Errorf("%v were handled", got)
	}
}

func TestStoreThatIsEmptiedGetsItsRetriedRecordsAgainInOrder(t *testing.T) {
	t.Parallel()
	b, d, redis := brokertest.Start(t, kfake.NumBrokers(1)), durable(), miniredis.RunT(t)
	d.Guarantee, d.Dedupe.Store = service.ExactlyOnce, redisstore.NewIDGuard()
	cfg := configOn(t, b, d)
	cfg.RedisURL = "redis://" + redis.Addr()
	var healed atomic.Bool
	runOnRedis(t, d, cfg, func(msg consumer.Message[string]) error {
		if msg.Value == "2" && !healed.Load() {
			return consumer.RetryAfter(errors.New("not yet"), 20*time.Millisecond)
		}
		return nil
	})
	b.Produce("in", keyed("a", "1"), keyed("a", "2"), keyed("a", "3"), keyed("b", "1"))
	b.AwaitCommit("g", "in", 0, 4)
	awaitList(t, redis, "a", "1")

	redis.FlushAll()
	healed.Store(true)
	awaitList(t, redis, "a", "1", "2", "3")
	awaitList(t, redis, "b", "1")
}

func TestParkedVersionThatFailsIsRetriedDurably(t *testing.T) {
	t.Parallel()
	b, d, redis := brokertest.Start(t, kfake.NumBrokers(1)), durable(), miniredis.RunT(t)
	d.Guarantee, d.Dedupe.Store, d.Consumer.MaxAttempts = service.ExactlyOnce, redisstore.NewVersionGuard(), 3
	cfg := configOn(t, b, d)
	cfg.RedisURL = "redis://" + redis.Addr()
	var attempts brokertest.List[int]
	runOnRedis(t, d, cfg, func(msg consumer.Message[string]) error {
		if msg.Value == "2" {
			attempts.Add(msg.Attempt)
			return errLater
		}
		return nil
	})
	b.Produce("in", keyed("a", "2"), keyed("a", "1"))
	b.AwaitCommit("g", "in", 0, 2)
	for _, attempt := range []string{"1", "2"} {
		brokertest.Eventually(t, "attempt "+attempt, func() bool { return strings.Contains(listRetries(t, d, cfg), `"attempts":`+attempt) })
		if _, err := d.RetryNow(t.Context(), cfg, service.Due{All: true}); err != nil {
			t.Fatal(err)
		}
	}
	brokertest.Eventually(t, "the queue to empty", func() bool { return listRetries(t, d, cfg) == "" })
	if letters := deadLetters(t, d, cfg); !slices.Equal(attempts.All(), []int{1, 2, 3}) || !strings.Contains(letters, `"offset":0`) {
		t.Errorf("after attempts %v, the dead letters are %s", attempts.All(), letters)
	}
}

func TestRetryQueueThatBreaksAGuaranteeIsRefused(t *testing.T) {
	for want, change := range map[string]func(*service.Definition){
		"retries no record": func(d *service.Definition) { d.Guarantee = service.AtMostOnce },
		"whole partition":   func(d *service.Definition) { d.Order = service.OrderPartition },
		"does not cover": func(d *service.Definition) {
			d.Role, d.Guarantee, d.Topics.Outputs = service.RoleProcessor, service.ExactlyOnce, []string{"out"}
		},
		"below Dedupe.Retention": func(d *service.Definition) {
			d.Dedupe.Store, d.Dedupe.Retention = redisstore.NewLeaseGuard(), time.Hour
		},
		"242 characters": func(d *service.Definition) { d.Consumer.Group = strings.Repeat("g", 241) },
	} {
		d := durable()
		change(&d)
		if _, err := service.Open(t.Context(), d, d.DefaultConfig(), chain{Decode: decode, Handle: ignore}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
