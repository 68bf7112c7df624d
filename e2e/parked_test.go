package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func TestParkedRecordsAreMeasured(t *testing.T) {
	t.Parallel()
	forEach(t, stores, func(t *testing.T, store string) {
		r := lab.New(t, versionedIn(store), rig.InputTopic(1))
		r.Send(version(2).Record(0), version(3).Record(0), version(3).Record(0), loner("other", 10, 5).Record(0))
		r.Start("a")
		r.Finish()

		// The count is the store's, so an instance has it that parked none of them.
		p := pagesOf(t, r, r.Start("a", anyPort))
		p.await("/metrics", http.StatusOK, sample("parked_records", "", "3"), sample("parked_oldest_seconds", "", positive))
		r.Send(version(1).Record(0))
		p.await("/metrics", http.StatusOK, sample("parked_records", "", "1"))
	})
}

// TestAlertRulesPassPromtool runs the alert's own test.
func TestParkedRecordsHaveAnAlert(t *testing.T) {
	t.Parallel()
	deploy := filepath.Join(sourceOf(t, versionedIn("redis")), "deploy")
	for _, name := range []string{"alerts.yaml", "alerts_test.yaml"} {
		text, err := os.ReadFile(filepath.Join(deploy, name))
		if err != nil {
			t.Fatal(err)
		}
		requireMentions(t, name, string(text), "KafkaRecordsParked")
	}
}

func TestStuckLogNamesTheParkedRecordAtFault(t *testing.T) {
	t.Parallel()
	p := probed("versioned-impatient", "--semantics exactly-once --dedupe sqlite --dedupe-by version --set consumer.handler_timeout=2s")
	r := lab.New(t, p, rig.InputTopic(1))
	bug := rig.Rules(probe.Rule{Do: probe.Fail, ID: version(2).ID})
	r.Send(version(3).Record(0), version(2).Record(0), version(1).Record(0))
	a := r.Start("a", bug)
	named := a.AwaitLog(1, rig.LogStuck, rig.Mentions("failed on cue"))[0]
	if named.Offset != 1 {
		t.Fatalf("the record at offset 1 fails, but the log is %s", named.Line)
	}
	a.Stop()

	r.Start("a", bug, fmt.Sprintf("KAFKA_SKIP=%d:%d", named.Partition, named.Offset))
	r.Finish()
	requireDeadLetters(t, r, version(2).ID)
	requireVersions(t, r, 1)
}

func TestEmptyKeyHasNoVersions(t *testing.T) {
	t.Parallel()
	forEach(t, []string{"postgres", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, versionedIn(store), rig.InputTopic(1))
		for _, d := range ledger(0, 2) {
			record := d.Record(0)
			record.Key = []byte{}
			r.Send(record)
		}
		r.Start("a")
		r.Finish()
		r.RequireBalances()
		for _, letter := range requireDeadLetters(t, r, entry(0).ID, entry(1).ID) {
			requireReason(t, letter, "no key")
		}
	})
}
