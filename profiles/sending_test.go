package profiles_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
)

// sendingFault says how the way in which s sends breaks its guarantee, if it does.
func sendingFault(s specs.Spec) string {
	producer, spool := s.Settings.Producer, s.Settings.Spool
	scatters := s.Partitioner == specs.PartitionRoundRobin || s.Partitioner == specs.PartitionRandom
	switch {
	case s.Spool == "" || s.Partitioner == "" || s.KeyHash == "" || s.Compression == "":
		return "an answer about sending is not filled in"
	case s.HasSpool() && (!s.Produces() || s.Batches() || s.Semantics == specs.AtMostOnce):
		return "the spool does not fit"
	case s.HasSpool() && (spool.MaxBytes < 2*producer.MaxRecordBytes || 2*spool.After > producer.DeliveryTimeout):
		return "the spool is too small or too late"
	case scatters && s.Settings.Topic.Partitions > 1 && (s.Ordering != specs.OrderNone || s.Versioned()):
		return "the partitioner scatters a key that must stay together"
	case (s.Resolved["key-hash"] != "") != (s.CanSend() && s.Partitioner == specs.PartitionByKey):
		return "the key hash does not fit"
	case producer.Acks != "all" && (s.Semantics != specs.AtMostOnce || producer.Idempotent):
		return "the acks are too few"
	case !producer.Idempotent && (s.Transactional() || s.Batches()):
		return "a transaction is not idempotent"
	}
	return ""
}

func TestSendingRefusalsGiveTheReasonAndTheNearestChoice(t *testing.T) {
	checkRefusals(t, []refusalCase{
		{"semantics=at-most-once spool=disk", "may send an event twice", "spool=none"},
		{"semantics=at-least-once role=processor spool=disk", "a processor has no spool", "spool="},
		{"semantics=at-most-once role=consumer compression=zstd", "consumer sends none", "compression="},
		{"semantics=exactly-once dedupe=none spool=disk", "needs a store", "dedupe=postgres"},
		{"semantics=exactly-once role=producer spool=redis", "outside the Kafka transactions", "semantics=at-least-once"},
		{"profile=exactly-once-kafka role=producer spool=redis", "outside the Kafka transactions", "spool=none"},
		{"semantics=exactly-once role=producer outbox=mysql", "outside the Kafka transactions", "semantics=at-least-once"},
		{"profile=at-least-once partitioner=random ordering=key", "in order only within one", "partitioner=key"},
		{"profile=at-least-once partitioner=round-robin ordering=partition", "in order only within one", "partitioner=key"},
		{"profile=versioned dedupe=redis partitioner=random", "versioned events", "partitioner=key"},
		{"profile=at-least-once partitioner=custom key-hash=crc32", "no effect", "key-hash="},
		{"profile=at-least-once producer.acks=1", "must be all", "producer.acks=all"},
		{"profile=at-most-once producer.acks=0 producer.idempotent=true", "needs producer.acks=all", "producer.idempotent="},
		{"profile=exactly-once-kafka role=producer producer.idempotent=false", "no transactions without", "producer.idempotent=true"},
		{"profile=exactly-once-kafka producer.idempotent=false", "always idempotent", "producer.idempotent="},
		{"profile=at-most-once role=consumer producer.idempotent=false", "applies only to", "producer.idempotent="},
		{"profile=at-least-once spool.after=2s", "with a spool", "spool.after="},
		{"profile=at-least-once spool=disk spool.max_bytes=1MiB", "at least twice", "spool.max_bytes=2000000"},
		{"profile=at-least-once spool=disk spool.after=16s", "above half", "spool.after=15s"},
		{"profile=at-least-once spool=disk producer.delivery_timeout=1s", "at least twice", "producer.delivery_timeout=2s"},
	})
}

func TestSendingAnswersReachTheSpec(t *testing.T) {
	s := resolve(t, "profile=at-least-once spool=redis key-hash=fnv1a compression=gzip spool.max_bytes=3GB")
	if s.Spool != specs.RedisSpool || s.KeyHash != "fnv1a" || s.Compression != "gzip" || s.Settings.Spool.MaxBytes/1000 != 3_000_000 {
		t.Errorf("got %s, %s, %s and %+v", s.Spool, s.KeyHash, s.Compression, s.Settings.Spool)
	}
}

func TestWhatIsRecordedResolvesAgain(t *testing.T) {
	for _, given := range []string{"role=consumer", "partitioner=custom", "partitioner=random", "key-hash=crc32"} {
		if _, err := profiles.Resolve(resolve(t, "profile=at-least-once "+given).Recorded()); err != nil {
			t.Errorf("%s: %v", given, err)
		}
	}
}

func TestSendingReplacesTheLinesThatItMakesUntrue(t *testing.T) {
	text := func(given string) string {
		s := resolve(t, given)
		return strings.Join(slices.Concat(s.Guarantee.Promises, s.Guarantee.Limits, s.Advice), "\n")
	}
	for _, c := range []struct{ base, change, untrue, instead string }{
		{"profile=at-least-once", "spool=disk", "acknowledged, failed or unknown", "acknowledged, spooled, failed or unknown"},
		{"profile=at-least-once role=producer", "spool=redis", "once it is acknowledged.", "once it is acknowledged or spooled"},
		{"profile=at-least-once spool=disk", "ordering=total", "is set aside", "holds up the whole spool"},
		{"profile=at-least-once spool=disk", "id-from=offset", "more than once, with the same id", "with two ids"},
		{"profile=at-least-once role=producer", "partitioner=custom", "go to the same partition", "`Partition` function"},
		{"profile=at-least-once", "partitioner=random", "hashed with murmur2", "over all partitions"},
		{"profile=at-least-once", "producer.idempotent=false", "An idempotent producer", "may store an event twice"},
		{"profile=at-most-once", "producer.idempotent=false", "however often the client retries", "never retries"},
		{"profile=at-most-once", "producer.acks=1", "is not enough", "leader dies before"},
		{"profile=at-most-once producer.acks=1", "producer.acks=0", "one request in flight", "no offset"},
		{"profile=exactly-once-kafka", "role=producer", "outputs", "all of them or none"},
	} {
		before, after := text(c.base), text(c.base+" "+c.change)
		if !strings.Contains(before, c.untrue) || strings.Contains(after, c.untrue) {
			t.Errorf("%s: %s should remove %q", c.base, c.change, c.untrue)
		}
		if strings.Contains(before, c.instead) || !strings.Contains(after, c.instead) {
			t.Errorf("%s: %s should add %q", c.base, c.change, c.instead)
		}
	}
}
