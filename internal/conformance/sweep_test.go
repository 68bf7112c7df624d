package conformance

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/internal/brokertest"
)

func (r relayed) startSweeper() (stop func()) {
	sweeper := &outbox.Sweeper{Set: outbox.Set{r.Outbox}, Client: r.Config(), Group: "sweepers", Needed: []string{"kind"}}
	stop = client.Beside(r.t.Context(), sweeper.Run)
	r.t.Cleanup(stop)
	return stop
}

// routed returns e as an external relay publishes it, with the number of the row that has an id.
func (r relayed) routed(e event.Event, rowID string) *kgo.Record {
	seq := r.db.column(r.t, `SELECT seq FROM kgen_outbox WHERE id = '`+rowID+`'`)[0]
	e.Headers = append(slices.Clone(e.Headers), event.Header{Key: outbox.SeqHeader, Value: []byte(seq)})
	return e.Record(topic)
}

func (r relayed) awaitRows(want ...string) {
	r.t.Helper()
	brokertest.Eventually(r.t, "the rows to be swept", func() bool {
		return slices.Equal(r.db.column(r.t, `SELECT id FROM kgen_outbox ORDER BY seq`), want)
	})
}

func TestSweeperDeletesOnlyRowsThatWerePublishedIntact(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		with := func(id, header string) event.Event {
			return event.Event{ID: id, Key: []byte(id), Headers: event.Headers{{Key: header, Value: []byte("x")}}}
		}
		empty := event.Event{ID: "value", Key: []byte("value"), Value: []byte{}}
		r.commit(keyed("unsent", "k"), keyed("key", "k"), empty, with("type", "type"), with("envelope", "ce_source"), with("needed", "kind"),
			keyed("number", "k"), with("whole", "type"), with("trace", "traceparent"))
		records := []*kgo.Record{r.routed(keyed("key", "other"), "key"), r.routed(keyed("another database's", "k"), "unsent"), keyed("number", "k").Record(topic)}
		for _, id := range []string{"value", "type", "envelope", "needed", "trace"} {
			records = append(records, r.routed(keyed(id, id), id))
		}
		r.Produce(topic, append(records, r.routed(with("whole", "type"), "whole"))...)

		stop := r.startSweeper()
		kept := []string{"unsent", "key", "value", "type", "envelope", "needed", "number"}
		r.awaitRows(kept...)
		r.AwaitLog("the outbox is held up", "with another key")
		r.AwaitLog("does not publish a header", "traceparent")
		stop()
		published := len(r.Read(topic))
		if published != len(records)+1 {
			t.Errorf("the topic has %d records, and %d were published", published, len(records)+1)
		}

		r.startRelay()
		if got := r.published()[published:]; !slices.Equal(got, kept) {
			t.Errorf("a relay then sent %q, want %q", got, kept)
		}
	})
}

func TestSweeperKeepsARowUntilTheEarlierOnesOfItsKeyHaveGone(t *testing.T) {
	eachOutbox(t, func(_ *testing.T, r relayed) {
		r.commit(keyed("missed", "k"), keyed("later", "k"), keyed("other", "j"))
		missed := r.routed(keyed("missed", "k"), "missed")
		r.Produce(topic, r.routed(keyed("later", "k"), "later"), r.routed(keyed("other", "j"), "other"))
		stop := r.startSweeper()
		r.AwaitCommit("sweepers", topic, 0, 2)
		r.awaitRows("missed", "later") // which a relay would send in this order

		r.Produce(topic, missed)
		r.awaitRows("later")
		stop()
		r.startSweeper() // it looks at the rows that it has kept as it starts, and then every minute
		r.awaitRows()
	})
}

func TestSweeperWaitsForARowThatIsPublishedBeforeItIsVisible(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		r.commit(keyed("first", "k"), keyed("late", "k"))
		records := []*kgo.Record{r.routed(keyed("first", "k"), "first"), r.routed(keyed("late", "k"), "late")}
		rename := func(from, to string) {
			_, err := r.DB.Exec(t.Context(), r.DB.Pool, `UPDATE kgen_outbox SET id = ? WHERE id = ?`, to, from)
			check(t, err)
		}
		rename("late", "hidden")
		r.Produce(topic, records...)
		r.startSweeper()
		r.awaitRows("hidden")
		rename("hidden", "late")
		r.awaitRows()
		r.AwaitCommit("sweepers", topic, 0, 2)
	})
}

func TestAnyRowOfAnExternalRelayCanBeListedAndDiscarded(t *testing.T) {
	eachOutbox(t, func(t *testing.T, r relayed) {
		r.commit(keyed("a", "k"))
		var out brokertest.Log
		set := outbox.Set{r.Outbox}
		if check(t, set.ListHeld(t.Context(), &out)); out.String() != "" || set.Discard(t.Context(), 1) == nil {
			t.Fatalf("with a relay of its own, the row is taken for held: %s", &out)
		}
		set[0].External = true
		if check(t, set.ListHeld(t.Context(), &out)); out.Count(`"id":"a"`, "external relay") != 1 {
			t.Errorf("the list is %s", &out)
		}
		check(t, set.Discard(t.Context(), 1))
		r.awaitRows()
	})
}
