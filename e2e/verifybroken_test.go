package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/history"
)

// A brokenEngine is a project with one classic mistake put into its engine.
type brokenEngine struct {
	name, flags string
	edits       []project.Edit
	want        []history.Kind
}

func broken(name, flags string, edits []project.Edit, want ...history.Kind) brokenEngine {
	return brokenEngine{name, flags, edits, want}
}

// in returns edits of one engine file, each a pair of old and new text.
func in(file string, pairs ...string) (edits []project.Edit) {
	for i := 0; i < len(pairs); i += 2 {
		edits = append(edits, project.Edit{File: "internal/kgen/" + file, Old: pairs[i], New: pairs[i+1]})
	}
	return edits
}

const (
	plainConsumer   = "--semantics at-least-once --role consumer"
	durableConsumer = plainConsumer + " --retry durable"
	storeConsumer   = "--semantics exactly-once --dedupe postgres --role consumer"
	transactional   = "--semantics exactly-once --dedupe none --role processor"
)

// alwaysClaimMany has workers claim records as if the handler were fast, which verify's is not.
var alwaysClaimMany = in("consumer/claim.go", "fastTry = 50 * time.Microsecond", "fastTry = time.Hour", "maxClaim = 32, 64", "maxClaim = 1, 64")

// Each engine costs a build of its own, so CI has time for only these.
var brokenEngines = []brokenEngine{
	broken("commit the highest finished offset", plainConsumer,
		in("consumer/window.go",
			"w.finished = first.after()\n", "\n",
			"t.state = finished\n", "t.state = finished\nif t.seq > w.finished.seq {\nw.finished = t.after()\n}\n"),
		history.CommitAhead, history.Lost),
	broken("id in a separate transaction", storeConsumer,
		in("sqlstore/ids.go", "s.insert(ctx, tx, fence, entry)", "s.insert(ctx, s.DB.Pool, fence, entry)"),
		history.Lost),
	broken("a store that is behind ignored", storeConsumer,
		in("consumer/resume.go", "r.readAgain(said.origin)", "r.finding = committed"),
		history.Lost),
	broken("commit despite a failed send", transactional,
		in("transaction/transaction.go", "if err = m.produceWatched(", "if _ = m.produceWatched("),
		history.Lost),
	broken("a record overtakes a waiting one", durableConsumer,
		in("consumer/tracker.go", "w.queue.holdsBack(t.lane):", "false:"),
		history.OutOfOrder),
	broken("damaged metadata believed", plainConsumer,
		in("consumer/finished.go", " || binary.BigEndian.Uint32(data) != id.checksum(data[4:])", ""),
		history.Lost),
}

var brokenEnginesOfTheSoak = []brokenEngine{
	broken("commit before handling", plainConsumer,
		in("consumer/commitafter.go", "position { return w.finished }", "position { return w.admitted }"),
		history.CommitAhead, history.Lost),
	broken("a recalled claim counted as finished", plainConsumer,
		slices.Concat(alwaysClaimMany, in("consumer/claim.go", "c.tracker.putBack(try.task)", "c.tracker.succeed(try.task)")),
		history.Lost),
	broken("no ownership check", plainConsumer,
		in("consumer/tracker.go", "delete(b.windows, w.TopicPartition)", ""),
		history.CommitRewind),
	broken("mark before the effect", "--semantics at-least-once --dedupe postgres --role consumer",
		in("dedupe/lease.go", "held, stop := lease.Keep(", "_ = request(ctx, claim, store.mark)\nheld, stop := lease.Keep("),
		history.Lost),
	broken("ids stored and never compared", storeConsumer,
		in("sqlstore/ids.go", "return stored == nil, err", "return true, err"),
		history.Repeated),
	broken("digests never compared", storeConsumer,
		in("dedupe/id.go", "sameEvent(digest, stored.Digest)", "true"),
		history.Dropped),
	broken("an output kept after its commit", transactional,
		in("consumer/marks.go", "w.confirm(m.at, len(m.outputs))", "w.confirm(m.at, max(0, len(m.outputs)-1))"),
		history.RepeatedOutput),
	broken("no key lanes", plainConsumer,
		in("consumer/scheduler.go", "o == ByKey && r.Key != nil", "false"),
		history.Overlap, history.OutOfOrder),
	broken("read uncommitted", plainConsumer,
		in("consumer/session.go", "kgo.ReadCommitted()", "kgo.ReadUncommitted()"),
		history.AbortedRead),
	broken("delay ignored", "--profile delayed --delay 1m --role consumer",
		in("consumer/delay.go", "r.Timestamp.Add(d + time.Millisecond)", "r.Timestamp"),
		history.Early),
	broken("dead letter without its value", plainConsumer,
		in("deadletter/letter.go", "\t\tValue: r.Value,\n", ""),
		history.AlteredLetter),
	broken("no deadline on a stop", plainConsumer,
		in("consumer/handover.go", "context.WithTimeout(s.alive, s.cfg.ShutdownTimeout/2)", "context.WithCancel(context.Background())"),
		history.LateShutdown),
	broken("one set of ids for all inputs", "--semantics at-least-once --dedupe postgres --role consumer"+twoInputs,
		in("service/input.go", "; in.OwnIDs {\n\t\treturn in.Topic", "; in.OwnIDs {\n\t\treturn \"all\""),
		history.FalseLetter),
	broken("an outage of the registry blamed on the record", plainConsumer+" --codec avro",
		in("codec/registry/reader.go", "\treturn consumer.Outage(err)\n", "\treturn consumer.Permanent(errors.New(err.Error()))\n"),
		history.FalseLetter),
	broken("no retry", plainConsumer,
		in("consumer/backoff.go", "c.tracker.retry(t)", "_ = t"),
		history.Stuck),
}

func TestVerifyNamesTheFlawOfEachBrokenEngine(t *testing.T) {
	t.Parallel()
	requireFlawsFound(t, brokenEngines)
}

func TestMistakesOfTheSoakStillFitTheEngine(t *testing.T) {
	t.Parallel()
	for _, b := range brokenEnginesOfTheSoak {
		sourceOf(t, b.project()) // which fails on an edit whose text is not there
	}
}

func (b brokenEngine) project() project.Project {
	return project.Project{Name: "broken-" + strings.ReplaceAll(b.name, " ", "-"), Flags: b.flags, Edits: b.edits}
}

func requireFlawsFound(t *testing.T, engines []brokenEngine) {
	atOnce(t, engines, func(b brokenEngine) string { return b.name }, func(t *testing.T, b brokenEngine) {
		result := subjectOf(t, b.project()).run(t, verify.Options{Seed: 1, Rate: testRate})
		for _, kind := range b.want {
			if result.Verdict != verify.Violated || !result.Found(kind) {
				t.Errorf("want a finding of %q:\n%s", kind, describe(result))
			}
		}
		for _, f := range result.Findings {
			t.Logf("%s (%d): %s", f.Kind, f.Count, f.Detail)
		}
	})
}
