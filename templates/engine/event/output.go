package event

import (
	"fmt"

	"github.com/google/uuid"
)

// outputSpace is the namespace of outputs' ids. Changing it would make
// repeats look like new events to every consumer downstream.
var outputSpace = uuid.MustParse("6f0c1d0e-5b57-4c55-9a3b-7e1f2a64c8d1")

// Outputs returns a copy of the events that one input gave rise to, each with
// an id. An event that has none gets one derived from the group, the input's id
// and its index, so that handling the input again gives the same ids.
//
// It checks every size before any event is sent, so that an input never has
// only some of its outputs written.
func Outputs(events []Event, group, inputID string, maxBytes int) ([]Event, error) {
	outputs := make([]Event, len(events))
	for i, e := range events {
		if e.ID == "" {
			name := fmt.Appendf(nil, "%d:%s%d:%s%d", len(group), group, len(inputID), inputID, i)
			e.ID = uuid.NewSHA1(outputSpace, name).String()
		}
		if err := CheckSize(e.Record(""), maxBytes); err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
		outputs[i] = e
	}
	return outputs, nil
}
