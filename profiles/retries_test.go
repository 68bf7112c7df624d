package profiles_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/specs"
)

const durable = "semantics=at-least-once retry=durable "

func TestDurableRetriesAreRefusedWhereTheyWouldBreakTheGuarantee(t *testing.T) {
	longest := strings.Repeat("t", 249-len(".orders.dlt"))
	checkRefusals(t, []refusalCase{
		{"semantics=at-most-once retry=durable", "no retries to make durable", "retry=memory"},
		{"profile=exactly-once-kafka retry=durable", "a Kafka transaction", "retry=memory"},
		{durable + "role=producer", "a producer reads none", "retry="},
		{durable + "ordering=partition", "--ordering partition forbids", "ordering=key"},
		{durable + "topic=a,b b:ordering=total", "input b: durable retries let other keys pass", "b:ordering=key"},
		{"profile=strict-order retry=durable", "--ordering total forbids", "retry=memory"},
		{durable + "dedupe=redis retry.max_age=336h", "must be below dedupe.retention (336h)", "dedupe.retention=672h"},
		{durable + "dedupe=redis dedupe.retention=2h", "retry.max_age (24h) must be below", "retry.max_age=1h"},
		{durable + "topic=" + longest, "TOPIC.GROUP.retry, would have 251 characters", "topic=" + longest[2:]},
		{durable + "role=processor output-topic=orders_orders_retry", "collides with the retry topic", "output-topic=orders.results"},
		{"semantics=at-least-once retry.max_keys=5", "only to a service with durable retries", "retry.max_keys="},
		{"profile=webhook dedupe=redis retry=memory", "needs --retry durable", "retry=durable"},
	})
}

func TestGuaranteeSaysWhereRecordsWait(t *testing.T) {
	for _, c := range []struct{ given, has, lacks string }{
		{"semantics=at-least-once", "for as long as it takes", "retry topic"},
		{durable, "set aside in the topic `orders.orders.retry`", "for as long as it takes"},
		{durable + "topic=a,b", "set aside in the topic `TOPIC.orders.retry`", "For `a`"},
		{durable + "retry.max_age=3h", "still fails 3h after it was set aside is dead-lettered", "backup"},
		{durable + "on-failure=block", "holds up its key for as long as it takes", "is dead-lettered, even"},
		{"profile=versioned dedupe=redis retry=durable dedupe.retention=1h", "backup of up to 7 days ago", "finished or been parked"},
		{"semantics=at-most-once consumer.rate_limit=50", "at most 50 records a second", "retry topic"},
	} {
		g := resolve(t, c.given).Guarantee
		if text := strings.Join(slices.Concat(g.Promises, g.Limits), "\n"); !strings.Contains(text, c.has) || strings.Contains(text, c.lacks) || strings.Contains(text, "${") {
			t.Errorf("%s: want %q and not %q in:\n%s", c.given, c.has, c.lacks, text)
		}
	}
}

func TestMemoryLimitAllowsForEachInputsWaitingKeys(t *testing.T) {
	const sizes = "topic=a,b consumer.window_bytes=16MiB "
	added := resolve(t, durable+sizes+"retry.max_keys=1024").MemoryLimit() - resolve(t, "semantics=at-least-once "+sizes).MemoryLimit()
	if want := 2 * (2*16 + 2*1) << 20; added != want {
		t.Errorf("durable retries add %d bytes, want %d", added, want)
	}
}

func TestRateLimitIsLeftOutUntilItIsSet(t *testing.T) {
	for given, want := range map[string]bool{"": false, "consumer.rate_limit=unlimited": false, "consumer.rate_limit=5": true} {
		applied := resolve(t, "semantics=at-least-once "+given).Applied
		if got := slices.ContainsFunc(applied, func(s specs.Setting) bool { return s.Key == "consumer.rate_limit" }); got != want {
			t.Errorf("%q: the setting is listed: %t, want %t", given, got, want)
		}
	}
}

func TestOnlyTheAnswersOfRetriesNeedTheirFormat(t *testing.T) {
	for given, want := range map[string]int{"": 1, "retry=memory": 4, "retry=durable": 4, "consumer.rate_limit=5": 4} {
		if got := specs.Form().Version(resolve(t, "semantics=at-least-once "+given).Recorded()); got != want {
			t.Errorf("%q: kgen.yaml has version %d, want %d", given, got, want)
		}
	}
}
