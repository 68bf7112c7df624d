package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const logBatch = "batch"

// inBatches is the batch starter on Postgres. Its handler logs each batch, takes a while
// between its write and the commit, and ends the process on a deposit for "killer". It
// allows one attempt, so a split that costs a good record its attempt makes a dead letter.
var inBatches = project.Project{
	Name: "batch-postgres",
	Flags: "--semantics exactly-once --dedupe postgres --handler batch --set consumer.max_attempts=1 --set consumer.batch_records=100" +
		" --set consumer.commit_interval=50ms --set topic.partitions=4",
	Edits: []project.Edit{
		{File: "internal/app/handler.go", Old: `"maps"`, New: `"maps"; "os"; "time"`},
		{File: "internal/app/handler.go", Old: "func (a *App) Handle(", New: fmt.Sprintf(`
			func (a *App) Handle(ctx context.Context, tx kafka.Tx, msgs []kafka.Message[Deposit]) error {
				for _, msg := range msgs {
					if msg.Value.Account == "killer" {
						os.Exit(%d)
					}
				}
				err := a.starter(ctx, tx, msgs)
				if err == nil && len(msgs) >= 50 {
					a.log.Info(%q)
					time.Sleep(100 * time.Millisecond)
				}
				return err
			}

			func (a *App) starter(`, probe.ExitStatus, logBatch)},
	},
}

func TestBatchesKeepBalancesExactThroughKillsAndPoison(t *testing.T) {
	t.Parallel()
	const deposits, hotAccounts, partitions = 12_000, 50, 4
	r := lab.New(t, inBatches)
	var (
		good    []rig.Deposit
		records []*kgo.Record
		poison  []string
	)
	send := func(d rig.Deposit, n int) *kgo.Record {
		record := d.Record(int32(n % hotAccounts % partitions))
		record.Key, records = fmt.Append(nil, "a", n%hotAccounts), append(records, record)
		return record
	}
	for n := range deposits {
		d := rig.Nth(n)
		d.Account = fmt.Sprint("a", n%hotAccounts)
		if send(d, n); n%10 == 0 {
			send(d, n)
		}
		if good = append(good, d); n%10 == 5 {
			send(good[n/2], n/2)
		}
		if n%1000 != 999 {
			continue
		}
		bad := rig.Deposit{ID: fmt.Sprint("poison", n), Account: d.Account, Amount: 1}
		switch n / 1000 % 4 {
		case 0: // the handler blames it
			bad.Account = ""
			send(bad, n)
		case 1: // only a split finds it
			bad.Amount = math.MaxInt64
			send(bad, n)
		case 2:
			send(bad, n).Value = []byte("not JSON")
		case 3:
			bad.ID = d.ID
			send(bad, n)
		}
		poison = append(poison, bad.ID)
	}
	r.Send(records...)

	for range 3 {
		in := r.Start("a", static)
		in.AwaitLog(12, logBatch)
		in.Kill()
		// A clean handover resets the count of deaths, so that records go on running in batches.
		in = r.Start("a", static)
		in.AwaitLog(8, logBatch)
		in.Stop()
	}
	r.Start("a", static)
	r.Drain()
	r.RequireBalances(good...)

	// A kill between a dead letter and its commit repeats the letter.
	var dead []string
	for _, letter := range r.Read(r.DeadLetters) {
		dead = append(dead, string(rig.Header(letter, "id")))
	}
	if slices.Sort(dead); !sameIDs(slices.Compact(dead), poison) {
		t.Errorf("the dead letters are %q, want %q", dead, poison)
	}
}

func TestRecordThatKillsItsBatchIsDeadLettered(t *testing.T) {
	t.Parallel()
	r := lab.New(t, inBatches)
	killer := rig.Deposit{ID: "killer", Account: "killer", Amount: 1}
	r.Send(slices.Concat(rig.Deposits(0, 0, 20), []*kgo.Record{killer.Record(0)}, rig.Deposits(0, 20, 300))...)
	runUntilCommitted(t, r, map[int32]int64{0: 301})
	requireReason(t, requireDeadLetters(t, r, killer.ID)[0], killsProcess)
	r.RequireBalances(depositRange(0, 300)...)
}
