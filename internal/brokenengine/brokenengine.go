// Package brokenengine lists classic mistakes as edits of the engine's source. The tests
// of kgen verify and of the simulation make each of them, and require it to be found.
package brokenengine

import (
	"slices"

	"github.com/kgen/kgen/internal/verify/history"
)

// Engine is the engine with one mistake in it.
type Engine struct {
	Name string
	// Flags are those of kgen new for a service in which the mistake matters.
	Flags string
	Edits []Edit
	Want  []history.Kind
}

// Edit replaces text in a file, whose path is relative to the engine's folder.
type Edit struct {
	File, Old, New string
}

// All returns every broken engine.
func All() []Engine { return slices.Concat(Few, Rest) }

func broken(name, flags string, edits []Edit, want ...history.Kind) Engine {
	return Engine{name, flags, edits, want}
}

// in returns edits of one engine file, each a pair of old and new text.
func in(file string, pairs ...string) (edits []Edit) {
	for i := 0; i < len(pairs); i += 2 {
		edits = append(edits, Edit{File: file, Old: pairs[i], New: pairs[i+1]})
	}
	return edits
}

// These are the flags of some services.
const (
	plainConsumer   = "--semantics at-least-once --role consumer"
	DurableConsumer = plainConsumer + " --retry durable"
	StoreConsumer   = "--semantics exactly-once --dedupe postgres --role consumer"
	Transactional   = "--semantics exactly-once --dedupe none --role processor"
	twoInputs       = " --topic orders --topic refunds --input orders:events=Placed,Cancelled --input orders:ignore=Viewed"
)

// AlwaysClaimMany has workers claim records as if the handler were fast, which a test's is not.
var AlwaysClaimMany = in("consumer/claim.go", "fastTry = 50 * time.Microsecond", "fastTry = time.Hour", "maxClaim = 32, 64", "maxClaim = 1, 64")

// Few are the engines that CI has time to verify, as each costs a build of its own.
var Few = []Engine{
	broken("commit the highest finished offset", plainConsumer,
		in("consumer/window.go",
			"w.finished = first.after()\n", "\n",
			"t.state = finished\n", "t.state = finished\nif t.seq > w.finished.seq {\nw.finished = t.after()\n}\n"),
		history.CommitAhead, history.Lost),
	broken("id in a separate transaction", StoreConsumer,
		in("sqlstore/ids.go", "a, insertion, effect", "a, nil, effect", "s.inserted(ctx, tx,", "s.inserted(ctx, s.DB.Pool,"),
		history.Lost),
	broken("a store that is behind ignored", StoreConsumer,
		in("consumer/resume.go", "r.readAgain(said.origin)", "r.finding = committed"),
		history.Lost),
	broken("commit despite a failed send", Transactional,
		in("transaction/transaction.go", "if err = m.produceWatched(", "if _ = m.produceWatched("),
		history.Lost),
	broken("a record overtakes a waiting one", DurableConsumer,
		in("consumer/tracker.go", "w.queue.holdsBack(t.lane):", "false:"),
		history.OutOfOrder),
	broken("damaged metadata believed", plainConsumer,
		in("consumer/finished.go", " || binary.BigEndian.Uint32(data) != id.checksum(data[4:])", ""),
		history.Lost),
}

// Rest are the others.
var Rest = []Engine{
	broken("commit before handling", plainConsumer,
		in("consumer/commitafter.go", "position { return w.finished }", "position { return w.admitted }"),
		history.CommitAhead, history.Lost),
	broken("a recalled claim counted as finished", plainConsumer,
		slices.Concat(AlwaysClaimMany, in("consumer/claim.go", "c.tracker.putBack(try.task)", "c.tracker.succeed(try.task)")),
		history.Lost),
	broken("no ownership check", plainConsumer,
		in("consumer/tracker.go", "delete(b.windows, w.TopicPartition)", ""),
		history.CommitRewind),
	broken("mark before the effect", "--semantics at-least-once --dedupe postgres --role consumer",
		in("dedupe/lease.go", "held, stop := lease.Keep(", "_ = request(ctx, claim, store.mark)\nheld, stop := lease.Keep("),
		history.Lost),
	broken("ids stored and never compared", StoreConsumer,
		in("sqlstore/ids.go", "return stored == nil, err", "return true, err"),
		history.Repeated),
	broken("digests never compared", StoreConsumer,
		in("dedupe/id.go", "sameEvent(digest, stored.Digest)", "true"),
		history.Dropped),
	broken("an output kept after its commit", Transactional,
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
