package e2e

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/generator"
)

// oneInput never times a handler out, which would give a hung one's connection back.
var oneInput = project.Project{Name: "one-input", Flags: storeConsumer + " --set consumer.handler_timeout=10m" + brisk}

// addRefunds is how a team gives it a second input.
var addRefunds = project.Edit{File: "kgen.yaml", Old: "\ntopic: deposits\n", New: "\ninputs:\n  - topic: deposits\n  - topic: refunds\n"}

var bothInputs = rig.Inputs("deposits", "refunds")

// depositsTo returns n deposits of 1 to one account, under many keys in four partitions.
func depositsTo(account string, n int) (records []*kgo.Record) {
	for i := range n {
		record := rig.Deposit{ID: fmt.Sprint("d", i), Account: account, Amount: 1}.Record(int32(i % 4))
		record.Key = fmt.Append(nil, "k", i%400)
		records = append(records, record)
	}
	return records
}

func requireBalances(t *testing.T, r *rig.Rig, want map[string]int64) {
	t.Helper()
	if got := r.Balances(); !maps.Equal(got, want) {
		t.Fatalf("the balances are %v, want %v", got, want)
	}
}

func TestAStalledInputDelaysNoOther(t *testing.T) {
	t.Parallel()
	// Each backlog is several times the whole window.
	const backlog = 5 * windowRecords
	stalls := map[string]struct {
		begin func(*rig.Rig) (end func())
		await func(*rig.Rig, *rig.Instance)
	}{
		"its handlers hang in their transactions": {
			func(r *rig.Rig) func() { return r.Lock("SELECT FROM balances WHERE account = 'stalled' FOR UPDATE") },
			func(r *rig.Rig, _ *rig.Instance) { r.AwaitLockWaiter() },
		},
		"its handlers keep failing": {
			func(r *rig.Rig) func() {
				r.Exec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not now'; END$$;
					CREATE TRIGGER fail BEFORE UPDATE ON balances FOR EACH ROW WHEN (OLD.account = 'stalled') EXECUTE FUNCTION fail()`)
				return func() { r.Exec("DROP TRIGGER fail ON balances") }
			},
			func(_ *rig.Rig, in *rig.Instance) { in.AwaitLog(1, rig.LogRetried) },
		},
	}
	forEach(t, slices.Sorted(maps.Keys(stalls)), func(t *testing.T, name string) {
		r := lab.New(t, oneInput.Upgraded(addRefunds), bothInputs)
		stalled, healthy := r.Input("deposits"), r.Input("refunds")
		r.Exec("INSERT INTO balances VALUES ('stalled', 0)")
		end := stalls[name].begin(r)
		stalled.Send(depositsTo("stalled", backlog)...)
		stalls[name].await(r, r.Start("a"))

		healthy.Send(depositsTo("healthy", backlog)...)
		healthy.Drain()
		requireBalances(t, r, map[string]int64{"stalled": 0, "healthy": backlog})

		end()
		stalled.Drain()
		requireBalances(t, r, map[string]int64{"stalled": backlog, "healthy": backlog})
	})
}

func TestASecondInputLeavesTheStoredIDsInForce(t *testing.T) {
	t.Parallel()
	const old = 40
	r := lab.New(t, oneInput)
	r.Send(depositsTo("first", old)...)
	before := r.Start("before")
	r.Drain()

	bothInputs(r)
	r.Upgrade(addRefunds)
	r.Start("after")
	refunds := r.Input("refunds")
	// The ids are the same in both inputs, and only those of the first are known.
	refunds.Send(depositsTo("second", old)...)
	refunds.Drain()
	before.Stop()
	r.Send(depositsTo("first", old+1)...)
	refunds.Send(depositsTo("second", old+1)...)
	r.Drain()
	refunds.Drain()

	requireBalances(t, r, map[string]int64{"first": old + 1, "second": old + 1})
	if letters := r.Run("dlq", "list"); len(letters) > 0 {
		t.Errorf("there are dead letters:\n%s", letters)
	}
}

func TestMemoryStaysWithinTheBudgetWithTwentyInputs(t *testing.T) {
	t.Parallel()
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("in", i))
	}
	p := project.Project{Name: "twenty-inputs", Flags: storeConsumer + " --set topic.partitions=2 --topic " + strings.Join(names, " --topic ")}
	spec, err := generator.Load(sourceOf(t, p))
	if err != nil {
		t.Fatal(err)
	}
	r := lab.New(t, p, rig.Inputs(names...))

	// A client's own limits count compressed bytes, so half of the backlogs compress well.
	const padding = 50_000
	noise := make([]byte, padding*3/4)
	client := r.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	want, total := map[string]int64{}, 0
	for i, name := range names {
		want[name] = []int64{850, 120}[i%2]
		var records []*kgo.Record
		for n := range want[name] {
			if clear(noise); i%2 == 1 {
				_, _ = rand.Read(noise) // It never fails.
			}
			record := rig.Deposit{ID: fmt.Sprint("d", n), Account: name, Amount: 1}.Record(int32(n % 2))
			record.Topic = r.Named(name)
			record.Value = fmt.Appendf(nil, `{"note":"%s",%s`, base64.StdEncoding.EncodeToString(noise), record.Value[1:])
			records, total = append(records, record), total+len(record.Value)
		}
		if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}

	// Every input waits for the lock, so all their windows are full together.
	unlock := r.Lock("LOCK balances")
	in := r.Start("a")
	r.Await("every input to be at work", func(context.Context) error {
		if r.Count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") < len(names) {
			return errors.New("too few handlers wait for the lock")
		}
		return nil
	})
	unlock()
	r.Await("every backlog to be handled", func(context.Context) error {
		if got := r.Balances(); !maps.Equal(got, want) {
			return fmt.Errorf("the balances are %v", got)
		}
		return nil
	})

	const ofOneInput = 256 // the guarantee allows more for each further input
	peak, budget := in.PeakMemory()>>20, min(spec.MemoryLimit()>>20, ofOneInput)
	if t.Logf("backlogs of %d MiB took at most %d MiB, of a budget of %d MiB", total>>20, peak, budget); peak > budget {
		t.Error("that is over the budget")
	}
	if total>>20 <= budget {
		t.Error("the backlogs would fit in the budget whole: make them larger")
	}
}
