package dedupe

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// oneKey is the Parking of a single key.
type oneKey struct {
	current int64
	parked  map[int64][]byte
}

func (k *oneKey) NextParked(context.Context, []byte) (int64, []byte, error) {
	if record := k.parked[k.current+1]; record != nil {
		return k.current + 1, record, nil
	}
	return 0, nil, nil
}

func (k *oneKey) Unpark(_ context.Context, _ []byte, version int64) error {
	delete(k.parked, version)
	return nil
}

func TestParkedVersionSurvivesARestoreWhileItRuns(t *testing.T) {
	for name, c := range map[string]struct {
		outcome consumer.Outcome
		current int64 // once the step has returned
		kept    bool
	}{
		"restored after it was applied":  {"", 0, true},
		"restored before it was applied": {Parked, 0, true},
		"parked under another version":   {Parked, 1, false},
		"ignored":                        {consumer.Ignored, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			second, err := Pack(&consumer.Attempt{Record: &kgo.Record{Key: []byte("k"), Offset: 3}})
			if err != nil {
				t.Fatal(err)
			}
			store := &oneKey{parked: map[int64][]byte{2: second}}
			first := &consumer.Attempt{Record: &kgo.Record{Key: []byte("k"), Offset: 4}}
			err = Unparking(store, func(_ context.Context, a *consumer.Attempt) error {
				if store.current = 1; a != first {
					a.Outcome, store.current = c.outcome, c.current
				}
				return nil
			})(t.Context(), first)
			if kept := store.parked[2] != nil; err != nil || kept != c.kept {
				t.Errorf("version 2 is kept: %t, want %t; the error is %v", kept, c.kept, err)
			}
		})
	}
}
