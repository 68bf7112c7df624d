package e2e

import (
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// docker run --env-file passes quotes on as a part of the value.
func TestNamesFromTheEnvironmentObeyTheRulesForFlags(t *testing.T) {
	t.Parallel()
	r := lab.New(t, plainProcessor, rig.InputTopic(1))
	for variable, name := range map[string]string{"KAFKA_GROUP": r.Group, "KAFKA_TOPIC": r.Topic, "KAFKA_OUTPUT_TOPIC": r.Output} {
		for _, value := range []string{`"` + name + `"`, name + " # orders"} {
			// Without brokers, only the rule can give this answer.
			in := r.Start("a", variable+"="+value, noBrokers)
			requireFailure(t, in, variable)
		}
	}
}

func TestStoreServesOneGroupUntilItIsToldToBeginAfresh(t *testing.T) {
	t.Parallel()
	projects := append(inEveryStore(exactlyOnceIn), deduplicatedIn("mysql"), versionedIn("redis"))
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(ledgerPartitions))
		sendLedger(r, 0, ledgerAccounts)
		r.Start("a")
		r.Finish()

		original := r.Group
		r.UseGroup(original + "-2")
		requireFailure(t, r.Start("a"), original, "rewind", "--afresh")
		requireAppliedOnce(t, r, p, ledger(0, ledgerAccounts)...)

		// The new group skips the past, and knows no version from it.
		r.Run("rewind", "--to", "latest", "--afresh", "--yes")
		next := loner("newcomer", 100, 1)
		r.Send(next.Record(0))
		r.Start("a")
		r.Finish()
		requireAppliedOnce(t, r, p, append(ledger(0, ledgerAccounts), next)...)

		r.UseGroup(original)
		requireFailure(t, r.Start("a"), "rewind", "--afresh")
	})
}

func TestIgnoredStartIsLogged(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce, rig.InputTopic(1))
	r.Send(rig.Deposits(0, 0, 5)...)
	first := r.Start("a", "KAFKA_START=earliest")
	r.Finish()
	requireNoMention(t, first.Log(), rig.LogStartIgnored)

	r.Send(rig.Deposits(0, 5, 10)...)
	second := r.Start("a", "KAFKA_START=earliest")
	r.Finish()
	requireMentions(t, "the log of the second run", second.Log().String(), rig.LogStartIgnored)
	requireEffectsOnce(t, r, depositRange(0, 10)...)
}
