package profiles_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const (
	lossless  = "semantics=at-least-once "
	withStore = "semantics=exactly-once dedupe=postgres "
)

func TestRetentionIsReadAsPeopleTypeIt(t *testing.T) {
	for key, spellings := range map[string]map[string]string{
		specs.KeyTopicRetention: {
			"7d": "7d", "168h": "7d", "7 Days": "7d", "1w": "7d", "1 year": "365d", "1d12h": "36h", "1d 12h": "36h", "36 hours": "36h", "90m": "1h30m",
			"604800000ms": "7d", "Forever": "forever", "-1": "forever", "default": "default",
			"7": "", "604800000": "", "0": "", "0d": "", "6m": "", "1.5d": "36h", "-7d": "", "11y": "", "99999y": "", "3650d2562047h": "", "1 month": "", "7dx": "",
		},
		specs.KeyCleanup: {"Compact": "compact", "both": "both", "compact,delete": "both", "delete, compact": "both", "compacted,delete": "", "none": ""},
	} {
		for typed, want := range spellings {
			got := questions.Answers{}
			if err := specs.Form().Set(got, key, typed); got[key] != want || (err != nil) != (want == "") {
				t.Errorf("%s %q is %q (%v), want %q", key, typed, got[key], err, want)
			}
		}
	}
	file, err := specs.Form().ReadAnswers(strings.NewReader("version: 5\nretention: -1\noutputs:\n  - topic: prices\n    cleanup: [compact, delete]\n"))
	if err != nil || file.Answers["prices:cleanup"] != "both" || file.Answers["retention"] != "forever" {
		t.Errorf("the file has %v: %v", file.Answers, err)
	}
}

func TestRetentionIsRefusedWhereItWouldBreakTheGuarantee(t *testing.T) {
	checkRefusals(t, []refusalCase{
		{"profile=versioned dedupe=redis cleanup=compact", "parked for ever", "cleanup=delete"},
		{"profile=strict-order cleanup=both", "total order", "cleanup=delete"},
		{"profile=exactly-once-kafka cleanup=compact", "every event takes effect", "orders:cleanup=delete"},
		{lossless + "delay=1h orders:cleanup=compact", "before it is due", "orders:cleanup=delete"},
		{lossless + "partitioner=random cleanup=compact", "compacts each partition by itself", "partitioner=key"},
		{lossless + "cleanup=compact retention=7d", "would have no effect", "cleanup=both"},
		{lossless + "topic=a,b cleanup=compact b:retention=7d", "would have no effect", "b:cleanup=both"},
		{lossless + "delay=48h retention=2d", "wait there for 2d because of the delay", "retention=9d"},
		{durable + "topic=a,b b:retention=12h", "retry.max_age", "b:retention=8d"},
		{lossless + "retention=1h consumer.max_attempts=100", "consumer.max_attempts", "retention=7d"},
		{withStore + "retention=30d", "remembers its id for 14d", "dedupe.retention=888h"},
	})
}

func TestGuaranteeSaysWhatRetentionCosts(t *testing.T) {
	for _, c := range []struct{ given, has, lacks string }{
		{lossless + "retention=3d", "retention deletes", "compacted"},
		{lossless + "role=consumer cleanup=compact", "may remove a record before it is read", "needs a key"},
		{lossless + "topic=a,b b:cleanup=both", "For `b`: The topic is compacted", "For `a`"},
		{"profile=exactly-once-kafka output-topic=a,b b:cleanup=compact", "For `b`: Every event for a compacted topic needs a key", "The topic is compacted"},
		{withStore + "retention=forever", "for longer than the 336h", "needs a key"},
		{withStore + "retention=30d dedupe.retention=48h", "for longer than the 48h", "needs a key"},
		{withStore + "retention=14d", "Ids expire", "for longer than the"},
	} {
		if text := strings.Join(resolve(t, c.given).Guarantee.Limits, "\n"); !strings.Contains(text, c.has) || strings.Contains(text, c.lacks) || strings.Contains(text, "${") {
			t.Errorf("%s: want %q and not %q in:\n%s", c.given, c.has, c.lacks, text)
		}
	}
}

func TestSpecListsAllItsTopics(t *testing.T) {
	spec := resolve(t, durable+"role=processor group=g topic=in output-topic=prices,audit,misc delay=1h "+
		"retention=3d prices:cleanup=compact audit:retention=forever misc:retention=default")
	const usual = "min.insync.replicas=2 unclean.leader.election.enable=false max.message.bytes=1048588 "
	const kept = usual + "cleanup.policy=delete retention.ms=-1 retention.bytes=-1 "
	want := []struct {
		name       string
		partitions int
		configs    string
	}{
		{"in", 6, kept + "retention.ms=259200000 message.timestamp.type=LogAppendTime"},
		{"prices", 6, usual + "cleanup.policy=compact"},
		{"audit", 6, kept},
		{"misc", 6, usual},
		{"in.g.dlt", 1, kept + "max.message.bytes=1056780"},
		{"in.g.ack", 1, kept},
		{"in.g.retry", 6, kept + "segment.ms=86400000"},
		{"in.g.pos", 1, usual + "cleanup.policy=compact segment.ms=86400000"},
	}
	got := spec.KafkaTopics()
	if len(got) != len(want) {
		t.Fatalf("got %v", got)
	}
	for i, w := range want {
		configs := map[string]string{}
		for pair := range strings.FieldsSeq(w.configs) {
			key, value, _ := strings.Cut(pair, "=")
			configs[key] = value
		}
		if g := got[i]; g.Name != w.name || g.Partitions != w.partitions || g.Replicas != 3 || g.Own == slices.Contains(spec.Topics(), w.name) || !maps.Equal(g.Configs, configs) {
			t.Errorf("got %+v, want %+v", g, w)
		}
	}
}
