package specs_test

import (
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func TestNameFollowsTheModule(t *testing.T) {
	for module, want := range map[string]string{
		"github.com/acme/order-events": "order-events",
		"github.com/acme/Orders/v2":    "orders",
		"gopkg.in/acme/orders.v3":      "orders",
		"example.com/orders.api":       "orders-api",
		"example.com/type":             "type",
		"orders":                       "orders",
	} {
		all := specs.Form().Complete(questions.Answers{specs.KeyModule: module}, nil, nil)
		if got := all[specs.KeyName]; got != want {
			t.Errorf("%s: the name is %q, want %q", module, got, want)
		}
	}
}

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"semantics", " At Least Once ", "at-least-once"},
		{"dedupe", "PostgreSQL", "postgres"},
		{"dedupe", "MariaDB", "mysql"},
		{"outbox", "mariadb", "mysql"},
		{"id-from", "Header: Ce_ID", "header:Ce_ID"},
		{"id-from", "field:Meta.event-id", "field:Meta.event-id"},
		{"id-from", "field:a.b.c.d.e.f.g.h", "field:a.b.c.d.e.f.g.h"},
		{"id-from", "OFFSET", "offset"},
		{"balancer", "RoundRobin", "round-robin"},
		{"delay", "1h 30m", "1h30m"},
		{"delay", "7200s", "2h"},
		{"start", "2026-01-31 09:00:00z", "2026-01-31T09:00:00Z"},
		{"start", "2026-01-31T10:00:00+0100", "2026-01-31T09:00:00Z"},
		{"group", "010", "010"},
		{"consumer.window_bytes", "16 mib", "16MiB"},
		{"consumer.window_records", "10_000", "10000"},
		{"consumer.max_attempts", "0", "unlimited"},
		{"producer.acks", "-1", "all"},
	} {
		got := questions.Answers{}
		if err := specs.Form().Set(got, c.key, c.value); err != nil || got[c.key] != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.key, c.value, got[c.key], err, c.want)
		}
	}
}

func TestBadValuesAreRefusedWithTheRule(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"name", "demo", "cmd/demo"},
		{"name", "v2", "major version"},
		{"name", "testdata", "Go's tools"},
		{"name", "vendor", "Go's tools"},
		{"name", "internal", "Go's tools"},
		{"name", "_orders", "starts with a letter"},
		{"name", "nul", "Windows"},
		{"name", "com1", "Windows"},
		{"name", "Order Events", "such as order-events"},
		{"name", strings.Repeat("n", 64), "63"},
		{"module", "fmt", "standard library"},
		{"module", "net/orders", "standard library"},
		{"module", "https://github.com/acme/orders", "no scheme"},
		{"module", "example.com/orders/", "trailing slash"},
		{"module", "example.com/orders/v1", "/v2 or later"},
		{"module", "example.com/vendor/orders", "vendor"},
		{"module", "example.com/aux/orders", "Windows"},
		{"dead-letter-topic", "orders.dlq", "lacks {topic}"},
		{"dead-letter-topic", "{topic}", "the input itself"},
		{"dead-letter-topic", "${topic}.dlq", "without a $"},
		{"dead-letter-topic", "{topic}.{name}", "only {topic} and {group}"},
		{"dead-letter-topic", "{topic}/dlq", "use only a-z"},
		{"topic", "..", "Kafka refuses"},
		{"topic", "__consumer_offsets", "Kafka's own"},
		{"topic", strings.Repeat("t", 250), "249"},
		{"semantics", "at-lest-once", "did you mean at-least-once?"},
		{"semantics", "", "empty"},
		{"dedupe", "oracle", "use none, postgres, mysql, sqlite or redis"},
		{"outbox", "redis", "use none, postgres, mysql or sqlite"},
		{"id-from", "ce_id", "use header:NAME, field:PATH, key, offset or func"},
		{"id-from", "key:id", "use header:NAME, field:PATH, key, offset or func"},
		{"id-from", "header", "as in header:ce_id"},
		{"id-from", `header:a"b`, "no usable header"},
		{"id-from", "header:" + strings.Repeat("h", 129), "1 to 128"},
		{"id-from", "field:a..b", "no usable field"},
		{"id-from", "field:$.id", "as in field:meta.id"},
		{"id-from", "field:a.b.c.d.e.f.g.h.i", "1 to 8 names"},
		{"delay", "30", "not a duration"},
		{"delay", "-5m", "not a duration"},
		{"delay", "30M", "not a duration"},
		{"delay", "200h", "at most 144h"},
		{"start", "2026-01-31T09:00:00", "with its zone"},
		{"consumer.workers", "1,000", "not a count"},
		{"consumer.workers", "99999999999999999999", "not a count"},
		{"consumer.window_bytes", "1.5MiB", "not a size"},
		{"spool.max_bytes", "9000000000GiB", "not a size"},
		{"consumer.wrokers", "1", "did you mean consumer.workers?"},
	} {
		if err := specs.Form().Set(questions.Answers{}, c.key, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want an error with %q", c.key, c.value, err, c.want)
		}
	}
}

func TestNoAnswerCanHoldCodeOrLeaveTheProject(t *testing.T) {
	for _, q := range specs.Form().Questions() {
		for _, value := range []string{`a"b`, "a'b", "a`b", "$(id)", "a;b", "a\nb", "a b/c", "../a", "a/../../b", `a\b`, "{{.}}", "a\x00", "a\x1b[2J", "é"} {
			err := specs.Form().Set(questions.Answers{}, q.Key, value)
			if err == nil {
				t.Errorf("%s accepts %q", q.Key, value)
			} else if strings.ContainsAny(err.Error(), "\n\x00\x1b") {
				t.Errorf("%s: the error repeats control characters: %q", q.Key, err)
			}
		}
	}
}
