package fault

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func round(t *testing.T, answers questions.Answers, seed uint64) (names []string) {
	t.Helper()
	spec, err := profiles.Resolve(answers.With(questions.Answers{"module": "example.com/orders"}))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range Round(spec, rand.New(rand.NewPCG(seed, 0))) {
		names = append(names, f.Name)
	}
	return names
}

func TestSeedFixesTheOrder(t *testing.T) {
	answers := questions.Answers{"semantics": "at-least-once"}
	if first := round(t, answers, 1); !slices.Equal(first, round(t, answers, 1)) || slices.Equal(first, round(t, answers, 2)) {
		t.Errorf("seed 1 gives %q, and then %q; seed 2 gives %q", first, round(t, answers, 1), round(t, answers, 2))
	}
}

func TestOnlyFaultsThatCanFireAreScheduled(t *testing.T) {
	tests := []struct {
		answers    questions.Answers
		has, lacks string
	}{
		{questions.Answers{"semantics": "at-most-once", "role": "consumer"}, "lost reply to a commit", "refused writes"},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite"}, "unreachable store", "a member joins, one leaves"},
		{questions.Answers{"profile": "versioned", "dedupe": "redis"}, "store restored while running", "lost reply to a transaction"},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis"}, "unreachable store", "store restored while stopped"},
		{questions.Answers{"profile": "exactly-once-kafka", "role": "producer"}, "lost reply to a transaction", "kill -9 before an effect"},
		{questions.Answers{"semantics": "at-least-once"}, "damaged commit metadata", "kill -9 while keys wait"},
		{questions.Answers{"profile": "strict-order"}, "SIGTERM", RestartBehindStuck},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis", "retry": "durable"}, "kill -9 while keys wait", "damaged commit metadata"},
		{questions.Answers{"semantics": "at-least-once", "retry": "durable", "consumer.max_attempts": "2"}, RestartBehindStuck, "kill -9 while keys wait"},
		{questions.Answers{"semantics": "at-least-once", "spool": "disk"}, "brokers away, then kill -9", "unreachable store"},
	}
	for _, test := range tests {
		if got := round(t, test.answers, 1); !slices.Contains(got, test.has) || slices.Contains(got, test.lacks) {
			t.Errorf("%v gets %q, want %q and not %q", test.answers, got, test.has, test.lacks)
		}
	}
}
