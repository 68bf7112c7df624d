package explain_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// resolve returns the spec for answers that are written as "key=value key=value".
func resolve(t *testing.T, text string) specs.Spec {
	t.Helper()
	answers := questions.Answers{specs.KeyModule: "example.com/orders"}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		answers = answers.With(questions.Answers{key: value})
	}
	spec, err := profiles.Resolve(answers)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestMigrations(t *testing.T) {
	const store = "profile=exactly-once-store dedupe=postgres"
	for _, c := range []struct{ from, change, want string }{
		{"", "consumer.workers=8 compression=zstd ordering=none name=other topic=orders group=orders", ""},
		{"", store, ""},
		{"", "spool=disk", ""},
		{"", "retry=durable", ""},
		{"retry=durable", "retry.max_age=1h", ""},
		{"retry=durable", "retry=memory", "refuses to start while records wait in orders.orders.retry"},
		{"", "dead-letter-topic={topic}.{group}.dlt", ""},
		{"", "dead-letter-topic={topic}.dlq", "go to {topic}.dlq instead of {topic}.{group}.dlt"},
		{"", "retention=3d", "Kafka removes records for good"},
		{"retention=3d", "retention=2d", "is to keep every record for 2d, and not every record for 3d"},
		{"retention=3d", "retention=4d", ""},
		{"", "retention=forever", ""},
		{"role=processor", "orders.out:cleanup=compact", "orders.out is to keep each key's latest record for ever"},
		{"cleanup=compact", "cleanup=both", "Kafka removes records for good"},
		{"", "ordering=total", "needs orders to have one partition, and it has 6"},
		{"", "profile=strict-order", "needs orders to have one partition"},
		{"topic=a,b", "b:ordering=total", "needs b to have one partition"},
		{"topic.partitions=1", "ordering=total", ""},
		{"", "topic.partitions=3", "cannot remove partitions"},
		{"", "topic.partitions=12", ""},
		{"deploy=kubernetes ordering=total", "ordering=key", "can overtake"},
		{"partitioner=random", "partitioner=key", "spread over the partitions"},
		{"", "topic=other", "The topic changes"},
		{"", "group=other", "The group changes"},
		{"", "role=producer", "stops reading"},
		{"", "key-hash=crc32", "can overtake"},
		{"", "partitioner=custom", "can overtake"},
		{"", "id-from=key", "source of ids"},
		{"role=processor", "output-topic=other", "Readers of the old one"},
		{"spool=disk", "spool=redis", "The spool changes"},
		{"outbox=mysql", "outbox=none", "The outbox changes"},
		{"", "topic=orders,refunds orders:id-scope=group handler=batch", ""},
		{"topic=a,b b:events=X", "topic=a b:events= a:id-scope=topic", "(--input b:type-from=header:type --input b:events=X)"},
		{"topic=a,b", "topic=b,a", "The first topic changes"},
		{"topic=a,b role=consumer", "topic=b,a", ""},
		{"topic=a,b", "b:id-from=key", "source of ids in b"},
		{"topic=a,b a:id-from=key b:id-from=key", "id-from=offset", ""},
		{store + " topic=a,b a:events=X", "a:id-scope=group", "The id-scope of a changes"},
		{"", "orders:events=X", "no longer calls App.Handle"},
		{"orders:events=X", "orders:events=X,Y", ""},
		{"orders:events=X", "orders:events=Y", "no longer has a handler for X"},
		{"orders:events=X", "orders:events=", "now goes to App.Handle"},
		{"orders:events=X", "orders:type-from=field:t", "source of types"},
		{"role=processor output-topic=a", "output-topic=a,b", ""},
		{"role=processor output-topic=a", "output-topic=b,a", "The first output topic changes"},
		{"role=processor output-topic=a,b", "output-topic=a", "The output topic b is removed"},
		{store, "dedupe=redis", "Finished ids will be forgotten"},
		{store, "dedupe.retention=1h", "falls from 336h to 1h"},
		{store, "dedupe.retention=400h", ""},
		{"", "profile=at-most-once", "dead-letter topic"},
		{"", "profile=versioned dedupe=mysql", "SeedVersion"},
		{store, "profile=deduplicated", "repeats are detected changes"},
		{store, "profile=versioned", "repeats are detected changes"},
	} {
		from := "profile=at-least-once " + c.from
		was := resolve(t, from)
		settings := map[string]string{"dedupe.retention": "336h", "topic.partitions": strconv.Itoa(was.Settings.Topic.Partitions)}
		got := explain.Migrations(resolve(t, from+" "+c.change), was.Resolved, settings)
		if len(got) != min(1, len(c.want)) || slices.ContainsFunc(got, func(note string) bool { return !strings.Contains(note, c.want) }) {
			t.Errorf("%s, then %s: got %q, want %q", c.from, c.change, got, c.want)
		}
	}
}

func TestRetryTopicsThatComeAndGoAreNamed(t *testing.T) {
	const memory = "profile=at-least-once topic=a,b "
	durable := resolve(t, memory+"retry=durable")
	if got := strings.Join(explain.Advisories(durable, resolve(t, memory).Resolved), "\n"); !strings.Contains(got, "create a.orders.retry and b.orders.retry") {
		t.Errorf("on turning durable retries on, got %q", got)
	}
	for change, want := range map[string]string{
		"group=other":          "wait in a.orders.retry or b.orders.retry are never tried again",
		"topic=a,c":            "wait in b.orders.retry are never tried again",
		"role=producer retry=": "are never tried again",
	} {
		if got := strings.Join(explain.Migrations(resolve(t, memory+"retry=durable "+change), durable.Resolved, nil), "\n"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", change, got, want)
		}
	}
}
