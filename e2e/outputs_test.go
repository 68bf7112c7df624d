package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// twoByTwo copies each order and each refund to both of its outputs.
var twoByTwo = project.Project{
	Name: "two-by-two",
	Flags: "--semantics exactly-once --dedupe none --role processor" +
		" --topic orders --topic refunds --output-topic ledger --output-topic audit" + brisk,
	Edits: []project.Edit{alsoToAudit("orders"), alsoToAudit("refunds")},
}

func alsoToAudit(input string) project.Edit {
	return project.Edit{
		File: "internal/app/on_" + input + "_event.go",
		Old:  "[]kafka.Event{output}",
		New:  "[]kafka.Event{output, {Topic: kafka.TopicAudit, Key: output.Key, Value: output.Value}}",
	}
}

func TestTransactionsAcrossTopicsSurviveKills(t *testing.T) {
	t.Parallel()
	r := lab.New(t, twoByTwo, rig.Inputs("orders", "refunds"), rig.Outputs("ledger", "audit"))
	orders, refunds := r.Input("orders"), r.Input("refunds")

	// A refund has the id of its order, and the opposite amount.
	sent := 0
	sendMore := func() {
		var credits, debits []*kgo.Record
		for end := sent + 100; sent < end; sent++ {
			d := rig.Nth(sent)
			partition := int32(d.Account[len(d.Account)-1] % 4)
			credits = append(credits, d.Record(partition))
			d.Amount = -d.Amount
			debits = append(debits, d.Record(partition))
		}
		orders.Send(credits...)
		refunds.Send(debits...)
	}

	r.Start("b")
	for _, input := range []string{"orders", "refunds"} {
		a, id := r.Start("a"), r.Group+"-a/"+input+"/"
		r.Await("a kill during a transaction of "+input, func(ctx context.Context) error {
			sendMore()
			a.Pause()
			described, err := r.Admin.DescribeTransactions(ctx, id)
			if state := described[id].State; state != "Ongoing" {
				a.Resume()
				return errors.Join(err, fmt.Errorf("its state is %q", state))
			}
			a.Kill()
			return nil
		})
	}
	r.Start("a")
	sendMore()
	orders.Drain()
	refunds.Drain()

	ids := map[string]bool{}
	for _, output := range []string{"ledger", "audit"} {
		records := r.Read(r.Named(output))
		last := map[string]int64{} // by account and input; amounts only grow
		for _, record := range records {
			var d rig.Deposit
			if err := json.Unmarshal(record.Value, &d); err != nil {
				t.Fatal(err)
			}
			lane, size := fmt.Sprint(d.Account, d.Amount < 0), max(d.Amount, -d.Amount)
			if size <= last[lane] {
				t.Fatalf("%s has %d after %d for account %s", output, d.Amount, last[lane], d.Account)
			}
			last[lane], ids[string(rig.Header(record, "id"))] = size, true
		}
		if len(records) != 2*sent {
			t.Errorf("%s has %d records, want %d", output, len(records), 2*sent)
		}
	}
	if len(ids) != 4*sent {
		t.Errorf("the outputs have %d different ids, want %d", len(ids), 4*sent)
	}
	t.Logf("%d records for each input, and %d aborted outputs", sent, len(r.ReadUncommitted(r.Output))-2*sent)
}
