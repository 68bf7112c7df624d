package profiles_test

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// pairs reads "key=value key=value", over a module.
func pairs(text string) questions.Answers {
	answers := questions.Answers{"module": "example.com/orders"}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		answers[key] = value
	}
	return answers
}

func resolve(t *testing.T, text string) specs.Spec {
	t.Helper()
	spec, err := profiles.Resolve(pairs(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return spec
}

func TestAnswersImplyOthers(t *testing.T) {
	for given, want := range map[string]string{
		"semantics=at-least-once":                               "profile=at-least-once role=both on-failure=dead-letter name=orders topic=orders group=orders",
		"semantics=at-least-once ordering=total":                "profile=at-least-once on-failure=block",
		"semantics=at-most-once ordering=total":                 "profile=at-most-once on-failure=skip",
		"semantics=exactly-once dedupe=sqlite":                  "profile=exactly-once-store",
		"semantics=exactly-once dedupe=none role=processor":     "profile=exactly-once-kafka output-topic=orders.out",
		"profile=exactly-once-kafka":                            "semantics=exactly-once role=processor dedupe=none",
		"semantics=at-least-once dedupe=redis role=processor":   "profile=deduplicated outbox=none",
		"semantics=exactly-once dedupe=redis dedupe-by=version": "profile=versioned",
		"semantics=exactly-once dedupe=mysql role=processor":    "profile=exactly-once-store outbox=mysql",
		"semantics=exactly-once dedupe=redis outbox=sqlite":     "profile=exactly-once-store outbox=sqlite",
		"profile=versioned dedupe=sqlite role=processor":        "semantics=exactly-once dedupe-by=version outbox=sqlite",
		"profile=versioned dedupe=postgres ordering=none":       "ordering=none outbox=none",
		"profile=outbox outbox=mysql role=producer":             "semantics=at-least-once dedupe=none",
		"profile=strict-order outbox=postgres id-from=key":      "profile=strict-order outbox=postgres id-from=key",
		"semantics=exactly-once role=producer":                  "profile=exactly-once-kafka dedupe=none spool=none",
		"semantics=at-least-once partitioner=round-robin":       "ordering=none key-hash=",
		"semantics=at-least-once partitioner=custom":            "ordering=key key-hash=",
		"profile=strict-order partitioner=random":               "ordering=total",
		"profile=strict-order":                                  "semantics=at-least-once ordering=total on-failure=block",
		"profile=Delayed delay=90m":                             "profile=delayed semantics=at-least-once delay=1h30m",
		"semantics=At_Least_Once name=billing":                  "semantics=at-least-once topic=billing group=billing",
		"semantics=at-least-once role=producer":                 "group= on-failure= balancer= start= delay=",
		"profile=at-least-once start=2026-01-31T10:00:00+01:00": "start=2026-01-31T09:00:00Z",
	} {
		spec := resolve(t, given)
		for key, value := range pairs(want) {
			if spec.Resolved[key] != value {
				t.Errorf("%s: %s is %q, want %q", given, key, spec.Resolved[key], value)
			}
		}
	}
}

type refusalCase struct{ given, reason, instead string }

func checkRefusals(t *testing.T, cases []refusalCase) {
	t.Helper()
	for _, c := range cases {
		_, err := profiles.Resolve(pairs(c.given))
		refusal, ok := errors.AsType[*specs.Refusal](err)
		want := pairs(c.instead)
		delete(want, "module")
		if !ok || !strings.Contains(refusal.Reason, c.reason) || !maps.Equal(refusal.Instead, want) {
			t.Errorf("%s:\ngot %v\nwant %q and %s", c.given, err, c.reason, c.instead)
		}
	}
}

func TestRefusalsGiveTheReasonAndTheNearestChoice(t *testing.T) {
	checkRefusals(t, []refusalCase{
		{"semantics=exactly-once", "missing --dedupe", "dedupe=postgres"},
		{"semantics=exactly-once role=processor", "missing --dedupe", "dedupe=none"},
		{"profile=exactly-once-store", "missing --dedupe (postgres, mysql, sqlite or redis)", "dedupe=postgres"},
		{"profile=delayed delay=0", "missing --delay", "delay=30m"},
		{"semantics=exactly-once dedupe=none", "only what a processor writes", "role=processor"},
		{"semantics=exactly-once dedupe=none role=consumer", "needs a store", "dedupe=postgres"},
		{"semantics=exactly-once dedupe=sqlite role=producer", "none to dedupe", "dedupe=none"},
		{"semantics=exactly-once dedupe=redis role=processor", "cannot commit together", "dedupe=postgres"},
		{"semantics=exactly-once outbox=mysql", "missing --dedupe", "dedupe=mysql"},
		{"profile=versioned outbox=mysql", "missing --dedupe", "dedupe=mysql"},
		{"profile=outbox", "missing --outbox (postgres, mysql or sqlite)", "outbox=postgres"},
		{"semantics=at-least-once dedupe=redis role=producer", "none to dedupe", "dedupe=none"},
		{"semantics=at-least-once dedupe-by=version", "needs exactly-once and a store", "dedupe-by=id"},
		{"semantics=at-least-once dedupe=redis dedupe-by=version", "needs exactly-once and a store", "semantics=exactly-once"},
		{"semantics=exactly-once dedupe=none role=processor dedupe-by=version", "needs exactly-once and a store", "dedupe=postgres"},
		{"semantics=exactly-once dedupe=sqlite role=processor outbox=none", "that same database", "outbox=sqlite"},
		{"semantics=exactly-once dedupe=sqlite role=processor outbox=mysql", "that same database", "outbox=sqlite"},
		{"semantics=at-most-once outbox=postgres", "may send an event twice", "outbox=none"},
		{"semantics=at-least-once role=consumer outbox=postgres", "sends no events", "outbox=none"},
		{"profile=deduplicated dedupe=mysql role=processor outbox=mysql", "no database transaction", "outbox=none"},
		{"profile=exactly-once-kafka outbox=mysql", "no database transaction", "outbox=none"},
		{"profile=deduplicated dedupe=mysql outbox=postgres", "one SQL database", "outbox=mysql"},
		{"profile=at-least-once role=producer id-from=key", "a header or a field", "id-from=header:id"},
		{"profile=at-least-once role=producer id-from=offset", "a header or a field", "id-from=header:id"},
		{"profile=at-least-once dedupe.retention=1h", "applies only to", "dedupe.retention="},
		{"profile=at-most-once balancer=manual", "however late it comes", "balancer=cooperative-sticky"},
		{"profile=exactly-once-store dedupe=redis dedupe.lease=1m", "applies only to", "dedupe.lease="},
		{"profile=deduplicated dedupe=redis dedupe.lease=500ms", "from 1s", "dedupe.lease=1s"},
		{"semantics=at-most-once dedupe=postgres", "never repeats", "dedupe=none"},
		{"semantics=at-most-once on-failure=block", "only be skipped", "on-failure=skip"},
		{"semantics=at-least-once on-failure=skip", "loses it", "on-failure=dead-letter"},
		{"profile=strict-order ordering=key", "needs --ordering total", "ordering=total"},
		{"profile=at-least-once role=producer group=g consumer.workers=2", "reads none", "group= consumer.workers="},
		{"profile=at-least-once output-topic=out", "only a processor", "role=processor"},
		{"profile=exactly-once-kafka output-topic=orders", "collides", "output-topic=orders.results"},
		{"profile=exactly-once-kafka topic=orders_out", "collides", "output-topic=orders.results"},
		{"profile=at-most-once consumer.max_attempts=3", "must be 1", "consumer.max_attempts="},
		{"profile=at-most-once consumer.retry_backoff=1s", "applies only to", "consumer.retry_backoff="},
		{"profile=at-least-once transaction.timeout=20s", "applies only to", "transaction.timeout="},
		{"profile=strict-order topic.partitions=3", "exactly one", "topic.partitions="},
		{"profile=at-least-once topic.replication_factor=2", "fewer than 3", "topic.replication_factor=3"},
		{"profile=at-least-once topic.min_insync_replicas=1", "one disk", "topic.min_insync_replicas=2"},
		{"profile=at-least-once topic.min_insync_replicas=3", "must be below", "topic.min_insync_replicas=2"},
		{"profile=at-least-once topic.unclean_leader_election=true", "unclean", "topic.unclean_leader_election=false"},
		{"profile=at-most-once topic.replication_factor=1", "no write could succeed", "topic.min_insync_replicas=1"},
		{"profile=at-least-once service.shutdown_timeout=1s", "from 2s to 10m", "service.shutdown_timeout=2s"},
		{"profile=at-least-once producer.buffer_bytes=4KiB", "cannot be below", "producer.buffer_bytes=1000000"},
		{"profile=exactly-once-kafka consumer.commit_interval=10s", "at least twice", "transaction.timeout=20s"},
		{"profile=at-least-once module=example.com/demo", "cmd/demo", "name=demo-service"},
		{"profile=at-least-once module=example.com/2fa", "starts with a letter", "name=service-2fa"},
		{"profile=at-least-once topic=" + strings.Repeat("t", 240), "dead-letter topic", "topic=" + strings.Repeat("t", 238)},
	})
}

func TestDefaultSettings(t *testing.T) {
	want := specs.Settings{
		Producer: specs.ProducerSettings{
			Acks: "all", Idempotent: true, MaxRecordBytes: 1_000_000,
			BufferRecords: 50_000, BufferBytes: 32 << 20, DeliveryTimeout: 30 * time.Second,
		},
		Consumer: specs.ConsumerSettings{
			Workers: 64, HandlerTimeout: 30 * time.Second, RetryBackoff: 100 * time.Millisecond, RetryBackoffMax: 10 * time.Second,
			WindowRecords: 20_000, WindowBytes: 32 << 20, CommitInterval: time.Second, SessionTimeout: 20 * time.Second,
			BatchRecords: 500, BatchBytes: 1 << 20, BatchWait: 10 * time.Millisecond,
		},
		Retry:       specs.RetrySettings{MaxAge: 24 * time.Hour, BackoffMax: time.Minute, MaxKeys: 10_000},
		Spool:       specs.SpoolSettings{MaxBytes: 1 << 30, After: 5 * time.Second},
		Dedupe:      specs.DedupeSettings{Retention: 336 * time.Hour, Lease: 15 * time.Second, Mismatch: "fail"},
		Transaction: specs.TransactionSettings{Timeout: 15 * time.Second},
		Topic:       specs.TopicSettings{Partitions: 6, ReplicationFactor: 3, MinInsyncReplicas: 2},
		Service:     specs.ServiceSettings{ShutdownTimeout: 20 * time.Second},
	}
	for _, role := range []string{"both", "producer", "consumer", "processor"} {
		if got := resolve(t, "profile=at-least-once role="+role).Settings; !reflect.DeepEqual(got, want) {
			t.Errorf("role %s:\ngot  %+v\nwant %+v", role, got, want)
		}
	}
}

func TestSettingsFollowTheProfileAndTheAnswers(t *testing.T) {
	for _, c := range []struct{ given, key, value, source string }{
		{"profile=at-most-once", "consumer.window_records", "500", "at-most-once"},
		{"profile=at-most-once delay=1m", "consumer.window_records", "500", "at-most-once"},
		{"profile=delayed delay=1m", "consumer.window_records", "1000", "default"},
		{"profile=exactly-once-store dedupe=postgres", "dedupe.mismatch", "fail", "default"},
		{"profile=exactly-once-store dedupe=postgres consumer.workers=010", "consumer.workers", "10", "set"},
		{"profile=deduplicated dedupe=mysql id-from=key", "dedupe.mismatch", "skip", "default"},
		{"profile=versioned dedupe=mysql id-from=key", "dedupe.mismatch", "fail", "default"},
		{"profile=exactly-once-store dedupe=redis", "consumer.workers", "256", "exactly-once-store"},
		{"profile=deduplicated dedupe=postgres", "consumer.workers", "64", "default"},
		{"profile=exactly-once-store dedupe=mysql role=processor", "producer.delivery_timeout", "30s", "default"},
		{"profile=exactly-once-kafka", "consumer.commit_interval", "100ms", "exactly-once-kafka"},
		{"profile=at-least-once producer.max_record_bytes=64MiB", "producer.buffer_bytes", "64MiB", "default"},
		{"profile=at-least-once consumer.retry_backoff=1m", "consumer.retry_backoff_max", "1m", "default"},
		{"profile=at-least-once role=consumer producer.max_record_bytes=2MB", "producer.max_record_bytes", "2000000", "set"},
		{"profile=at-least-once role=processor", "producer.acks", "all", "default"},
		{"profile=exactly-once-kafka", "producer.acks", "", ""},
		{"profile=exactly-once-kafka role=producer", "transaction.timeout", "15s", "default"},
		{"profile=at-most-once producer.acks=1", "producer.idempotent", "false", "default"},
		{"profile=at-least-once role=consumer producer.idempotent=false", "producer.idempotent", "false", "set"},
		{"profile=at-least-once spool=redis", "spool.max_bytes", "256MiB", "default"},
		{"profile=at-least-once spool=disk producer.delivery_timeout=4001ms", "spool.after", "2s", "default"},
		{"profile=at-least-once role=producer", "consumer.workers", "", ""},
		{"profile=at-least-once balancer=server", "consumer.session_timeout", "", ""},
	} {
		var got specs.Setting
		for _, setting := range resolve(t, c.given).Applied {
			if setting.Key == c.key {
				got = setting
			}
		}
		if got.Value != c.value || got.Source != c.source {
			t.Errorf("%s: %s is %q from %q, want %q from %q", c.given, c.key, got.Value, got.Source, c.value, c.source)
		}
	}
}

func TestAnswersAddTheirLinesToTheGuarantee(t *testing.T) {
	plain := resolve(t, "profile=at-least-once").Guarantee
	for given, want := range map[string]string{
		"ordering=total on-failure=dead-letter": "leave holes",
		"ordering=total":                        "no holes",
		"ordering=none":                         "No order is promised",
		"on-failure=block":                      "`KAFKA_SKIP` sends it to `orders.orders.dlt`",
		"delay=30m":                             "until 30m after",
		"start=latest":                          "end of the topic",
		"start=2026-01-31T09:00:00Z":            "begins at 2026-01-31T09:00:00Z",
		"balancer=manual":                       "Nothing fences a second owner",
		"consumer.max_attempts=5":               "its attempts (5)",
	} {
		says := func(g specs.Guarantee) bool {
			return slices.ContainsFunc(slices.Concat(g.Promises, g.Limits), func(s string) bool { return strings.Contains(s, want) })
		}
		if says(plain) || !says(resolve(t, "profile=at-least-once "+given).Guarantee) {
			t.Errorf("%q should be in the guarantee with %s, and only then", want, given)
		}
	}
}

func TestVersionsReplaceTheLinesThatTheyMakeUntrue(t *testing.T) {
	for given, untrue := range map[string]string{
		"ordering=none":      "No order is promised",
		"ordering=key":       "the later ones of its key go on without it",
		"ordering=partition": "can overtake its older ones",
		"ordering=total":     "no record runs until the one before it has succeeded",
		"role=both":          "Resend it with the same id",
	} {
		for by, want := range map[string]bool{"id": true, "version": false} {
			g := resolve(t, "semantics=exactly-once dedupe=postgres dedupe-by="+by+" "+given).Guarantee
			if strings.Contains(strings.Join(slices.Concat(g.Promises, g.Limits), "\n"), untrue) != want {
				t.Errorf("%s by %s: %q in the guarantee is %v, want %v", given, by, untrue, !want, want)
			}
		}
	}
}

func TestRecordedAnswersPinNamesButNoDefaults(t *testing.T) {
	got := resolve(t, "profile=exactly-once-kafka consumer.workers=8").Recorded()
	want := pairs("profile=exactly-once-kafka consumer.workers=8 name=orders topic=orders output-topic=orders.out group=orders key-hash=murmur2 id-from=header:id")
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyPossibleChoicesAreOffered(t *testing.T) {
	for _, c := range []struct{ given, key, want string }{
		{"", "semantics", "at-least-once exactly-once at-most-once"},
		{"role=producer", "semantics", "at-least-once exactly-once at-most-once"},
		{"role=producer spool=disk", "semantics", "at-least-once"},
		{"ordering=key", "partitioner", "key custom"},
		{"partitioner=random", "ordering", "none total"},
		{"dedupe=sqlite", "role", "both consumer processor"},
		{"dedupe=sqlite", "semantics", "at-least-once exactly-once"},
		{"dedupe-by=version", "semantics", "exactly-once"},
		{"outbox=mysql", "role", "both producer processor"},
		{"role=both semantics=at-least-once outbox=mysql", "dedupe", "none mysql redis"},
		{"role=both semantics=exactly-once dedupe=sqlite", "outbox", "none sqlite"},
		{"role=both semantics=exactly-once", "dedupe", "postgres mysql sqlite redis"},
		{"role=processor semantics=exactly-once", "dedupe", "none postgres mysql sqlite"},
		{"profile=delayed", "role", "both consumer processor"},
		{"semantics=at-least-once", "on-failure", "dead-letter block"},
		{"topic.partitions=3", "ordering", "key none partition"},
	} {
		q, _ := specs.Form().Question(c.key)
		q.Choices = profiles.Builtin().Possible(q, pairs(c.given))
		if got := strings.Join(q.Values(), " "); got != c.want {
			t.Errorf("%s after %q: got %s, want %s", c.key, c.given, got, c.want)
		}
	}
}
