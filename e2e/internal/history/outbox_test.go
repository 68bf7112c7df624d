package history

import (
	"slices"
	"testing"
)

func TestEachFaultOfAnOutboxIsFoundAndNamed(t *testing.T) {
	x, y, z, stray := Output{"x", 1}, Output{"y", 2}, Output{"z", 3}, Output{"stray", 9}
	tests := []struct {
		name    string
		outputs []Output
		want    []Kind
	}{
		{"none", []Output{x, y, z}, nil},
		{"a late repeat", []Output{x, y, x, z}, nil},
		{"another key first", []Output{z, x, y}, nil},
		{"never published", []Output{x, z}, []Kind{Lost, Lost}},
		{"never committed", []Output{x, y, z, stray}, []Kind{Invented, Invented}},
		{"overtaken, then repeated in order", []Output{y, x, y, z}, []Kind{OutOfOrder}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			h := History{
				Input:   []Record{{Amount: 1}, {Amount: 2}, {Amount: 1}, {Amount: 3}},
				Writes:  []Write{{"x", "a"}, {"y", "a"}, {"z", "b"}},
				Outputs: test.outputs,
			}
			found := h.Check(PublishedIfCommitted, CommitOrder, OutputsAtLeastOnce)
			if !slices.EqualFunc(found, test.want, func(v Violation, kind Kind) bool { return v.Kind == kind }) {
				t.Errorf("found %v, want %v", found, test.want)
			}
		})
	}
}
