package state

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var table, output = Part{Table, "orders"}, Part{Output, "receipts"}

func runOf(p Part, field string, values ...string) Steps {
	var items []Item
	for _, value := range values {
		items = append(items, Item{}.With(field, value))
	}
	return Steps{{p: items}}
}

func differs(m *Mask, p Part, a, b Steps) bool {
	missing, extra := m.Diff(p, a.Final(p), b.Final(p))
	return len(missing)+len(extra) > 0
}

func TestIgnoresOnlyWhatIsExplained(t *testing.T) {
	now := time.Now().Unix()
	for _, c := range []struct {
		first, last string
		// harmless differs only as the undisturbed runs do, and wrong in more.
		harmless, wrong, reason string
	}{
		{"paid 10 at 2026-01-31 23:59", "paid 10 at 2026-02-01 00:00", "paid 10 at 2026-02-01 00:00", "paid 20 at 2026-01-31 23:59", "a time"},
		{fmt.Sprintf(`{"at":%d000,"n":1}`, now), fmt.Sprintf(`{"n":1,"at":%d500}`, now), fmt.Sprintf(`{"at":%d200,"n":1}`, now), fmt.Sprintf(`{"at":%d000,"n":2}`, now), "a time"},
		{"INV-1 for 30", fmt.Sprint("INV-", 1+SerialSkew, " for 30"), "INV-3 for 30", "INV-1 for 60", "a serial number"},
		{"a/6f0c1d0e-5b57-4c55-9a3b-7e1f2a64c8d1", "a/018a1560-c4e2-5ff6-b2a5-3c93d2f86b03", "a/78c96ec4-21ad-5259-b33a-93af37c2f489", "b/6f0c1d0e-5b57-4c55-9a3b-7e1f2a64c8d1", "a random id"},
		{"K7QX2ABC", "ZZ41PLMN", "AAAABBBB", "NULL", "a random id"},
	} {
		var m Mask
		first := runOf(table, "c", c.first)
		m.Learn(first, runOf(table, "c", c.last))
		if ignored := m.List(); len(ignored) != 1 || ignored[0].Reason != c.reason {
			t.Errorf("%s: ignored %v, want %s", c.first, ignored, c.reason)
		}
		if differs(&m, table, first, runOf(table, "c", c.harmless)) {
			t.Errorf("%s differs from %s", c.harmless, c.first)
		}
		if !differs(&m, table, first, runOf(table, "c", c.wrong)) || !differs(&m, table, first, runOf(table, "c", c.first, c.first)) {
			t.Errorf("%s, or a second row, does not differ from %s", c.wrong, c.first)
		}
	}
}

func TestNeverIgnoresWhatTheGuaranteeDependsOn(t *testing.T) {
	const one, other = "6f0c1d0e-5b57-4c55-9a3b-7e1f2a64c8d1", "018a1560-c4e2-5ff6-b2a5-3c93d2f86b03"
	for _, c := range []struct {
		part               Part
		field, first, last string
	}{
		{output, ID, one, other},
		{output, Key, "1", fmt.Sprint(1 + SerialSkew)},
		{table, "amount", "100", "110"},
		{table, "amount", "9000000100", "9000000110"},
		{table, "note", "total_100", "total_110"},
		{table, "status", "pending", "settled"},
	} {
		var m Mask
		first, last := runOf(c.part, c.field, c.first), runOf(c.part, c.field, c.last)
		if m.Learn(first, last); !differs(&m, c.part, first, last) || len(m.List()) > 0 {
			t.Errorf("%+v is ignored: %v", c, m.List())
		}
	}
}

func TestIgnoresWhatItIsAskedTo(t *testing.T) {
	var m Mask
	first := runOf(output, "value", `{"meta":{"tries":1},"n":1}`)
	if err := m.Ask("receipts.value.meta", first); err != nil {
		t.Fatal(err)
	}
	if differs(&m, output, first, runOf(output, "value", `{"meta":{"tries":2},"n":1}`)) || !differs(&m, output, first, runOf(output, "value", `{"meta":{"tries":1},"n":2}`)) {
		t.Error("want only value.meta ignored")
	}
	for name, want := range map[string]string{"receipts": "always compared", "receipts.id": "always compared", "receipts.i": "nothing of that name"} {
		if err := m.Ask(name, runOf(output, ID, "a")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestARuleDoesNotSpreadToOtherFieldsOfAHash(t *testing.T) {
	p := Part{Redis, "order:*"}
	hash := func(values [2]string) Steps {
		key := func() Item { return Item{}.WithText("key", "order:1") }
		return Steps{{p: {key().With("field", "ref").With("value", values[0]), key().With("field", "total").With("value", values[1])}}}
	}
	skewed := fmt.Sprint(1 + SerialSkew)
	for _, c := range []struct{ first, last, harmless, wrong [2]string }{
		{[2]string{"1", "100"}, [2]string{skewed, "100"}, [2]string{"2", "100"}, [2]string{"1", "200"}},
		{[2]string{"1", "1"}, [2]string{skewed, "1"}, [2]string{"2", "1"}, [2]string{"1", "2"}},
		{[2]string{"K7QX2A", "100000"}, [2]string{"ZZ41PL", "100000"}, [2]string{"B2B2CC", "100000"}, [2]string{"K7QX2A", "200000"}},
	} {
		var m Mask
		m.Learn(hash(c.first), hash(c.last))
		if differs(&m, p, hash(c.first), hash(c.last)) || differs(&m, p, hash(c.first), hash(c.harmless)) || !differs(&m, p, hash(c.first), hash(c.wrong)) {
			t.Errorf("%v: want only the last to differ from the first", c)
		}
	}
}

func TestKeysWithSerialNumbersShareAPattern(t *testing.T) {
	for key, want := range map[string]string{"order_17": "order_*", "v2:order:17": "v2:*", "total": "total"} {
		if got := Pattern(key); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}
