package history

import "testing"

// sent has two batches of one key. The second never arrived.
func sent() History {
	x, y := Record{ID: "x", Key: "k", Offset: 0}, Record{ID: "y", Key: "k", Offset: 1}
	return History{
		Input: []Record{x, y},
		Sends: []Send{
			{Record: x, Batch: 1, Outcome: Acknowledged},
			{Record: y, Batch: 1, Outcome: Spooled},
			{Record: Record{ID: "u", Key: "k"}, Batch: 2, Outcome: Unknown},
			{Record: Record{ID: "f", Key: "k"}, Batch: 3, Outcome: Failed},
		},
		Writes: []Write{{"x", "k"}, {"y", "k"}},
	}
}

func arrives(id string) func(*History) {
	return func(h *History) { h.Input = append(h.Input, Record{ID: id, Key: "k", Offset: 9}) }
}

func swapped(h *History) {
	h.Input[0].ID, h.Input[1].ID, h.Sends[0].Offset = "y", "x", 1
}

func TestEachFlawOfAProducerIsNamed(t *testing.T) {
	promises := []Promise{SafeSendsArrive, OnlySendsArrive, OutcomesAreTrue, SendsStoredOnce, SendOrder, BatchesAreWhole}
	testFlaws(t, sent, promises, []flaw{
		{"none", func(*History) {}, nil},
		{"an unknown one arrives", arrives("u"), nil},
		{"a failed one arrives", arrives("f"), []Kind{Misreported}},
		{"a stranger arrives", arrives("z"), []Kind{Invented}},
		{"stored twice", arrives("x"), []Kind{RepeatedOutput}},
		{"altered", func(h *History) { h.Input[0].Digest++ }, []Kind{Invented}},
		{"the spool forgets", func(h *History) { h.Input = h.Input[:1] }, []Kind{Lost, PartialBatch}},
		{"acknowledged elsewhere", func(h *History) { h.Sends[0].Offset = 1 }, []Kind{Misreported}},
		{"overtaken", swapped, []Kind{OutOfOrder}},
		{"a key on two partitions", func(h *History) { h.Input[1].Partition = 1 }, []Kind{OutOfOrder}},
	})
}

func TestAHoleInAKeyIsFound(t *testing.T) {
	testFlaws(t, sent, []Promise{SendOrderWithoutHoles}, []flaw{
		{"none", func(*History) {}, nil},
		{"after one that never arrived", arrives("f"), []Kind{OutOfOrder}},
		{"overtaken", swapped, []Kind{OutOfOrder}},
	})
}

func TestEachFlawOfAnOutboxIsNamed(t *testing.T) {
	testFlaws(t, sent, []Promise{PublishedIfCommitted, CommitOrder}, []flaw{
		{"none", func(*History) {}, nil},
		{"sent again", arrives("x"), nil},
		{"never published", func(h *History) { h.Input = h.Input[1:] }, []Kind{Lost}},
		{"rolled back and published", arrives("f"), []Kind{Invented}},
		{"overtaken", swapped, []Kind{OutOfOrder}},
	})
}
