package history

import (
	"slices"
	"testing"
)

func TestEachFaultOfAProducerIsFoundAndNamed(t *testing.T) {
	sends := []Send{
		{Record: Record{ID: "acked", Account: "a"}, Outcome: Acknowledged},
		{Record: Record{ID: "spooled", Account: "a"}, Outcome: Spooled},
		{Record: Record{ID: "unknown", Account: "a"}, Outcome: Unknown},
		{Record: Record{ID: "unreported", Account: "a"}},
		{Record: Record{ID: "failed", Account: "b"}, Outcome: Failed},
	}
	tests := []struct {
		name  string
		topic []string
		want  []Kind
	}{
		{"none", []string{"acked", "spooled"}, nil},
		{"doubtful ones arrive", []string{"acked", "spooled", "unknown", "unreported"}, nil},
		{"a late repeat", []string{"acked", "spooled", "acked"}, nil},
		{"safe ones are missing", nil, []Kind{Lost, Lost}},
		{"a failed one arrives", []string{"acked", "spooled", "failed"}, []Kind{Misreported}},
		{"never sent", []string{"acked", "spooled", "stray"}, []Kind{Invented}},
		{"at another offset", []string{"stray", "acked", "spooled"}, []Kind{Invented, Misreported}},
		{"overtaken, then repeated in order", []string{"acked", "unknown", "spooled", "unknown"}, []Kind{OutOfOrder}},
		{"past a gap", []string{"acked", "spooled", "unreported"}, []Kind{OutOfOrder}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := History{Sends: sends}
			for offset, id := range test.topic {
				r := Record{ID: id, Offset: int64(offset)}
				if i := slices.IndexFunc(sends, func(s Send) bool { return s.ID == id }); i >= 0 {
					r.Account = sends[i].Account
				}
				h.Input = append(h.Input, r)
			}
			found := h.Check(SafeSendsArrive, OutcomesAreTrue, SendOrder)
			if !slices.EqualFunc(found, test.want, func(v Violation, kind Kind) bool { return v.Kind == kind }) {
				t.Errorf("found %v, want %v", found, test.want)
			}
		})
	}
}
