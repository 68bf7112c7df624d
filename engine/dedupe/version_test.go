package dedupe

import (
	"context"
	"errors"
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

func TestParkedVersionKeepsItsAttemptsWhileAnotherRecordWaitsForIt(t *testing.T) {
	for _, outcome := range []consumer.Outcome{Duplicate, Parked} {
		next, err := Pack(&consumer.Attempt{Record: &kgo.Record{Key: []byte("k"), Offset: 3}})
		if err != nil {
			t.Fatal(err)
		}
		// It comes from the retry queue, which has counted the tries of the parked version.
		waiting, got := &consumer.Attempt{Record: &kgo.Record{Key: []byte("k"), Offset: 4}, Number: 5}, 0
		_ = Unparking(&oneKey{parked: map[int64][]byte{1: next}}, func(_ context.Context, a *consumer.Attempt) error {
			if a == waiting {
				a.Outcome = outcome
				return nil
			}
			got = a.Number
			return errors.New("not yet")
		})(t.Context(), waiting)
		if got != 5 {
			t.Errorf("behind a record that is %s, the version ran as attempt %d, want 5", outcome, got)
		}
	}
}
