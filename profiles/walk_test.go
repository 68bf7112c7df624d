package profiles_test

import (
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1600) // the walks make much garbage, and keep a few megabytes
	m.Run()
}

// An axis is an answer and the values to try. The empty one leaves it out.
type axis struct {
	key    string
	values []string
}

var idSources = []string{"header:ce_id", "field:meta.id", "key", "offset", "func"}

func everyChoice(key string) axis {
	q, _ := specs.Form().Question(key)
	return axis{key, append(q.Values(), "")}
}

func everyProfile() axis {
	names := []string{""}
	for _, p := range profiles.Builtin().Profiles() {
		names = append(names, p.Name)
	}
	return axis{"profile", names}
}

func combinations(axes ...axis) iter.Seq[questions.Answers] {
	return func(yield func(questions.Answers) bool) {
		if len(axes) == 0 {
			yield(questions.Answers{"module": "example.com/orders"})
			return
		}
		for rest := range combinations(axes[1:]...) {
			for _, value := range axes[0].values {
				if !yield(rest.With(questions.Answers{axes[0].key: value})) {
					return
				}
			}
		}
	}
}

func contradictsProfile(answers questions.Answers) bool {
	named, _ := profiles.Builtin().Profile(answers["profile"]) // with none, nothing is ruled out
	for key, allowed := range named.Answers {
		if answers[key] != "" && !slices.Contains(allowed, answers[key]) {
			return true
		}
	}
	return false
}

func TestEveryCombinationGivesAProfileOrTheNearestThatWorks(t *testing.T) {
	// No rule ties an answer of one walk to an answer of another, beyond the
	// selectors that all have.
	selectors := slices.Collect(combinations(everyProfile(), everyChoice("semantics"), everyChoice("dedupe"), everyChoice("role")))
	reached := map[string]int{}
	// Selectors that contradict the named profile are refused before any other
	// answer is read, so once is enough for them.
	selectors = slices.DeleteFunc(selectors, func(answers questions.Answers) bool {
		reached[checkOutcome(t, answers)]++
		return contradictsProfile(answers)
	})
	walked := map[string]bool{fmt.Sprint(questions.Answers{"module": "example.com/orders"}): true}
	for _, others := range [][]axis{
		{everyChoice("dedupe-by"), everyChoice("outbox"), {"spool", []string{"", "disk"}}},
		{everyChoice("spool")},
		{everyChoice("partitioner"), everyChoice("ordering"), {"dedupe-by", []string{"", "version"}}},
		{everyChoice("partitioner"), {"key-hash", []string{"crc32"}}},
		{{"compression", []string{"zstd"}}},
		{{"producer.acks", []string{"", "all", "1", "0"}}, {"producer.idempotent", []string{"", "true", "false"}}},
		{{"id-from", idSources}},
		{everyChoice("ordering"), everyChoice("on-failure"), {"delay", []string{"", "30m"}}},
	} {
		for rest := range combinations(others...) {
			key := fmt.Sprint(rest)
			if walked[key] {
				continue
			}
			walked[key] = true
			for _, answers := range selectors {
				reached[checkOutcome(t, answers.With(rest))]++
			}
		}
	}
	for _, name := range everyProfile().values {
		if reached[name] == 0 {
			t.Errorf("no combination reached profile %q (empty for a refusal)", name)
		}
	}
}

func TestAnyAnswersAndSettingsGiveAProfileOrTheNearestThatWorks(t *testing.T) {
	axes := []axis{
		everyProfile(), everyChoice("dedupe"), everyChoice("role"), everyChoice("ordering"),
		everyChoice("on-failure"), everyChoice("balancer"), everyChoice("codec"),
		everyChoice("dedupe-by"), everyChoice("outbox"),
		everyChoice("spool"), everyChoice("partitioner"), everyChoice("key-hash"), everyChoice("compression"),
		{"id-from", idSources}, everyChoice("handler"), everyChoice("sql-api"), everyChoice("retry"),
		{"retry.max_age", []string{"0s", "1h", "8760h"}},
		{"consumer.rate_limit", []string{"unlimited", "50"}},
		{"consumer.batch_records", []string{"0", "50"}},
		{"spool.max_bytes", []string{"1", "1MiB", "3GB"}},
		{"spool.after", []string{"1ms", "20s", "1h"}},
		{"producer.delivery_timeout", []string{"1s", "2001ms", "1h"}},
		{"dedupe.retention", []string{"0s", "1h"}},
		{"dedupe.lease", []string{"1ms", "1m"}},
		{"name", []string{"billing"}},
		{"topic", []string{"orders.out", strings.Repeat("t", 249)}},
		{"group", []string{"g", strings.Repeat("g", 249)}},
		{"output-topic", []string{"orders", "orders.orders.dlt", "results"}},
		{"start", []string{"latest", "2026-01-31T09:00:00Z"}},
		{"delay", []string{"0s", "1h"}},
		{"producer.acks", []string{"all", "1", "0"}},
		{"producer.idempotent", []string{"true", "false"}},
		{"producer.max_record_bytes", []string{"1", "64MiB", "2GiB"}},
		{"producer.buffer_bytes", []string{"1", "1MiB"}},
		{"consumer.max_attempts", []string{"0", "1", "5"}},
		{"consumer.retry_backoff", []string{"1m", "9h"}},
		{"consumer.retry_backoff_max", []string{"1ms"}},
		{"consumer.commit_interval", []string{"0s", "5m"}},
		{"consumer.session_timeout", []string{"1s", "45s"}},
		{"transaction.timeout", []string{"1s"}},
		{"topic.partitions", []string{"0", "1", "12"}},
		{"topic.replication_factor", []string{"1", "2", "5"}},
		{"topic.min_insync_replicas", []string{"1", "3", "99"}},
		{"topic.unclean_leader_election", []string{"true"}},
	}
	generator := rapid.Custom(func(t *rapid.T) questions.Answers {
		answers := questions.Answers{
			"module":    rapid.SampledFrom([]string{"example.com/orders", "example.com/demo"}).Draw(t, "module"),
			"semantics": rapid.SampledFrom(everyChoice("semantics").values).Draw(t, "semantics"),
		}
		for _, a := range rapid.SliceOfN(rapid.SampledFrom(axes), 0, 12).Draw(t, "axes") {
			answers[a.key] = rapid.SampledFrom(a.values).Draw(t, a.key)
		}
		return questions.Answers{}.With(answers)
	})
	for seed := range 3000 {
		checkOutcome(t, generator.Example(seed))
	}
}

func TestEveryGuaranteeSpeaksOnlyOfWhatTheServiceHas(t *testing.T) {
	for answers := range combinations(everyChoice("semantics"), everyChoice("dedupe"), everyChoice("role"),
		everyChoice("dedupe-by"), everyChoice("outbox"), axis{"id-from", idSources}, axis{"spool", []string{"", "disk", "redis"}}) {
		s, err := profiles.Resolve(answers)
		if err != nil {
			continue
		}
		checkSpec(t, answers, s)
		text := strings.Join(slices.Concat(s.Guarantee.Promises, s.Guarantee.Limits), "\n")
		for word, want := range map[string]bool{
			"Redis":      s.UsesRedis(),
			"spool":      s.HasSpool(),
			"SPOOL_DIR":  s.Spool == specs.DiskSpool,
			"SendBatch":  s.Batches(),
			"InnoDB":     s.SQL() == specs.MySQL,
			"SQLite":     s.SQL() == specs.SQLite,
			"relay":      s.HasOutbox(),
			"`Enqueue`":  s.HasOutbox() && s.Produces(),
			" lease":     s.Leased(),
			"parked":     s.Versioned(),
			"Ids expire": s.HasStore() && !s.Versioned(),
			"`ce_id`":    s.IDKind() == "header" && (s.Produces() || s.HasStore() && !s.Versioned()),
		} {
			if strings.Contains(text, word) != want {
				t.Fatalf("%v: %q in the guarantee is %v, want %v", specs.Form().Flags(answers), word, !want, want)
			}
		}
	}
}

// checkOutcome returns the profile that answers select, or "" for a refusal.
func checkOutcome(t *testing.T, answers questions.Answers) string {
	t.Helper()
	spec, err := profiles.Resolve(answers)
	if err == nil {
		checkSpec(t, answers, spec)
		return spec.Profile
	}
	refusal, ok := errors.AsType[*specs.Refusal](err)
	if !ok || refusal.Reason == "" {
		t.Fatalf("%v: got %v, want a refusal with a reason", specs.Form().Flags(answers), err)
	}
	if answers["semantics"] == "" && answers["profile"] == "" {
		if !slices.Contains(refusal.Missing, "semantics") || len(refusal.Instead) > 0 {
			t.Fatalf("%v: got %q, want semantics to be missing, with none proposed", specs.Form().Flags(answers), err)
		}
		return ""
	}
	instead := answers.With(refusal.Instead)
	if spec, err = profiles.Resolve(instead); err != nil {
		t.Fatalf("%v was refused with %q, and that fails too: %v", specs.Form().Flags(answers), refusal, err)
	}
	checkSpec(t, instead, spec)
	return ""
}

func checkSpec(t *testing.T, answers questions.Answers, s specs.Spec) {
	t.Helper()
	fail := func(why string) {
		t.Helper()
		t.Fatalf("%v gave profile %s, but %s", specs.Form().Flags(answers), s.Profile, why)
	}
	for key, value := range answers {
		if _, isQuestion := specs.Form().Question(key); isQuestion && s.Resolved[key] != value {
			fail("changed " + key)
		}
	}
	topic := s.Settings.Topic
	switch {
	case s.Leased() != (s.Profile == "deduplicated" || s.Profile == "webhook"), s.Versioned() != (s.Profile == "versioned"),
		s.Atomic() != (s.Profile == "exactly-once-store" || s.Versioned()), s.HasStore() && !s.Consumes():
		fail("the store does not fit")
	case (s.DedupeBy == specs.ByVersion) != s.Versioned():
		fail("versions are not guarded")
	case s.Processes() && s.HasOutbox() != s.Atomic(), s.Processes() && s.Atomic() && s.HasRedis():
		fail("the outputs and the effects do not commit together")
	case s.HasOutbox() && (s.Outbox != s.SQL() || !s.CanSend()), s.Profile == "outbox" && !s.HasOutbox():
		fail("the outbox does not fit")
	case s.Semantics == specs.AtMostOnce && (s.HasStore() || s.HasOutbox()):
		fail("at-most-once has a database")
	case !s.Consumes() && s.IDName() == "":
		fail("the producer has nowhere to put the id")
	case (s.Transactional() || s.Batches()) != (s.Profile == "exactly-once-kafka"), s.Transactional() && !s.Processes(),
		s.Batches() && s.HasOutbox():
		fail("the transaction does not fit")
	case (s.Semantics == specs.AtMostOnce) != (s.OnFailure == specs.Skip):
		fail("on-failure does not fit")
	case s.Ordering == specs.OrderTotal && topic.Partitions != 1:
		fail("total order has several partitions")
	case s.Semantics != specs.AtMostOnce && (topic.MinInsyncReplicas < 2 || topic.ReplicationFactor <= topic.MinInsyncReplicas || topic.UncleanLeaderElection):
		fail("the topic can lose records")
	case s.Settings.Producer.BufferBytes < s.Settings.Producer.MaxRecordBytes:
		fail("a record does not fit the buffer")
	case len(s.DeadLetterTopic) > 249, len(s.RetryTopic) > 249:
		fail("the name of the dead-letter topic or the retry topic is too long")
	case s.RetriesDurably() && (!s.DeadLetters() || s.Transactional() || s.Ordering == specs.OrderPartition || s.Ordering == specs.OrderTotal),
		s.RetriesDurably() && s.KeepsIDs() && s.Settings.Retry.MaxAge >= s.Settings.Dedupe.Retention:
		fail("durable retries would break the guarantee")
	case len(s.Brief.Promises) == 0 || len(s.Brief.Limits) == 0:
		fail("the summary lacks a promise or a limit")
	}
	if why := sendingFault(s); why != "" {
		fail(why)
	}
	for _, sentence := range slices.Concat(s.Guarantee.Promises, s.Guarantee.Limits) {
		switch {
		case strings.Contains(sentence, "${"):
			fail("a line names what does not apply: " + sentence)
		case !s.Consumes() && (strings.Contains(sentence, "handle") || !s.HasOutbox() && !s.Batches() && strings.Contains(sentence, "commit")):
			fail("a producer's guarantee speaks of consuming: " + sentence)
		case !s.CanSend() && (strings.Contains(sentence, " send ") || strings.Contains(strings.ToLower(sentence), " sends with")):
			fail("a consumer's guarantee speaks of sending: " + sentence)
		}
	}
}
