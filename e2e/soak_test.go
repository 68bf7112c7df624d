//go:build soak

package e2e

import (
	"testing"

	"github.com/kgen/kgen/internal/verify"
)

func TestSoak(t *testing.T) {
	const (
		leastKills, leastRecords = 200, 1_000_000
		brokerKills              = 3
	)
	// A producer's events can be lost to a kill before they are records, so each run has more than its share.
	opts := verify.Options{Seed: 1, Rounds: 4, Rate: 400, Events: leastRecords / len(everyProfile()) * 11 / 10}
	var kills, records int
	for _, totals := range verifyThroughBrokerKills(t, lab.Servers.Kafka, brokerKills, opts) {
		kills, records = kills+totals.Kills, records+totals.Records
	}
	t.Logf("%d kills of a service and %d of a broker, %d records", kills, brokerKills, records)
	if kills < leastKills || records < leastRecords {
		t.Errorf("a soak takes %d kills and %d records", leastKills, leastRecords)
	}
}
