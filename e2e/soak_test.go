//go:build soak

package e2e

import (
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/brokenengine"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/specs"
)

func TestSoakOfFailingKeys(t *testing.T) {
	forEachProject(t, durableProjects, func(t *testing.T, p project.Project) { testFailingKeys(t, p, 3*time.Minute) })
}

func TestSoakOfBrokenEngines(t *testing.T) { requireFlawsFound(t, brokenengine.Rest) }

func TestSoakOfVariants(t *testing.T) {
	requireAllHold(t, []project.Project{
		{Name: "key-ids", Flags: "--profile deduplicated --dedupe redis --role consumer --id-from key"},
		{Name: "once-mysql", Flags: "--profile exactly-once-store --dedupe mysql --retry durable"},
		{Name: "versioned-durable", Flags: "--profile versioned --dedupe postgres --retry durable"},
		{Name: "once-sqlite", Flags: "--profile exactly-once-store --dedupe sqlite"},
		{Name: "spool", Flags: "--profile at-least-once --role producer --spool disk"},
	})
}

func TestSoak(t *testing.T) {
	const leastKills, leastRecords = 200, 1_000_000
	// A round has four kills. The five consumers that have no store take most of the records.
	options := func(spec specs.Spec) verify.Options {
		opts := verify.Options{Seed: 1, Rounds: 5, Rate: verify.DefaultRate / 2}
		if spec.Consumes() && !spec.HasStore() && !spec.HasOutbox() {
			opts.Rate, opts.Events = 3000, leastRecords/5*21/20
		}
		return opts
	}
	var kills, records int
	for _, totals := range verifyThroughBrokerKills(t, disruptibleLab(t).Servers.Kafka, options) {
		kills, records = kills+totals.Kills, records+totals.Records
	}
	t.Logf("%d kills of a service, %d records", kills, records)
	if kills < leastKills || records < leastRecords {
		t.Errorf("a soak takes %d kills and %d records", leastKills, leastRecords)
	}
}
