package event

import (
	"crypto/sha1"
	"fmt"
	"strconv"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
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
			e.ID = outputID(group, inputID, i)
		}
		if err := e.checkSize(maxBytes); err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
		outputs[i] = e
	}
	return outputs, nil
}

// outputID is uuid.NewSHA1 of the parts, without its allocations.
func outputID(group, inputID string, index int) string {
	name := append(make([]byte, 0, 256), outputSpace[:]...)
	for _, part := range []string{group, inputID} {
		name = append(append(strconv.AppendInt(name, int64(len(part)), 10), ':'), part...)
	}
	sum := sha1.Sum(strconv.AppendInt(name, int64(index), 10))
	sum[6], sum[8] = sum[6]&0x0f|0x50, sum[8]&0x3f|0x80 // version 5, and the variant of RFC 9562
	return uuid.UUID(sum[:16]).String()
}

// checkSize is CheckSize, with no copy of an event that is clearly small enough.
func (e Event) checkSize(limit int) error {
	const idHeader = 64 // more than it takes beside the id
	if Size(&kgo.Record{Key: e.Key, Value: e.Value, Headers: e.Headers})+len(e.ID)+idHeader <= limit {
		return nil
	}
	return CheckSize(e.Record(""), limit)
}
