package event

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
)

// outputSpace is the namespace of outputs' ids. Changing it would make
// repeats look like new events to every consumer downstream.
var outputSpace = uuid.MustParse("6f0c1d0e-5b57-4c55-9a3b-7e1f2a64c8d1")

// traceHeaders are those of W3C Trace Context and Baggage.
var traceHeaders = [...]string{"traceparent", "tracestate", "baggage"}

// Processor prepares the events that a handler returns for their topics.
type Processor struct {
	Group    string
	Topics   Topics
	MaxBytes int
	// Stamps, if set, has the Stamp of each of Topics, or nil for one that needs none.
	Stamps []Stamp
	// Disown, if set, removes the headers that a handler has copied from its input, and
	// that are true only of the input.
	Disown func(output Event, input *kgo.Record) Headers
	// SharedIDs is set if different inputs may have one id, and all be handled.
	// The ids of the outputs then derive from the input's content too.
	SharedIDs bool
	// TypeHeader is the header that holds an input's type, if there is one. It counts as
	// part of the input's content.
	TypeHeader string
}

// A Scratch is the memory of prepared outputs. The zero value is ready for use.
type Scratch struct {
	events  []Event
	headers Headers
	origins []byte
}

// Reset frees the memory for other outputs. Of those that were in it, only the ids stay valid.
func (s *Scratch) Reset() {
	clear(s.events)
	clear(s.headers)
	s.events, s.headers, s.origins = s.events[:0], s.headers[:0], s.origins[:0]
}

// Outputs returns a copy, in s, of the events that one input gave rise to, each with
// an id, an OriginHeader and the input's trace. An event without an id gets one
// derived from the group, the input's id and its index, so that handling the
// input again gives the same ids.
//
// It encodes every event, and checks every topic and size, before any event is sent, so
// that none of those leaves an input with only some of its outputs written.
func (p Processor) Outputs(s *Scratch, input *kgo.Record, inputID string, events []Event) ([]Event, error) {
	if len(events) == 0 {
		return nil, nil
	}
	content := appendStableContent(make([]byte, 0, 64), input, p.TypeHeader)
	if p.SharedIDs {
		inputID += string(content)
	}
	first := len(s.events)
	var uses map[string]int // of the handler's own ids
	for i, e := range events {
		place, err := p.Topics.Index(e.Topic)
		if err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
		if !IsID(e.ID) {
			e.ID = outputID(p.Group, inputID, i)
		} else if len(events) > 1 {
			if uses == nil {
				uses = make(map[string]int)
			}
			uses[e.ID]++
		}
		// Two outputs of one input are different events, even under one id.
		origin := hashParts([]byte(inputID), content, strconv.AppendInt(make([]byte, 0, 20), int64(max(1, uses[e.ID])), 10))
		if p.Disown != nil {
			e.Headers = p.Disown(e, input)
		}
		origins, headers := len(s.origins), len(s.headers)
		s.origins = appendOrigin(s.origins, origin, p.Topics[place].InKafka, e.ID)
		s.headers = appendOutputHeaders(s.headers, e.Headers, input.Headers, slices.Clip(s.origins[origins:]))
		e.Headers = slices.Clip(s.headers[headers:])
		if p.Stamps != nil && p.Stamps[place] != nil {
			e, err = e.Sealed(p.Stamps[place])
		} else if e.Data != nil || e.KeyData != nil {
			err = e.noSchema()
		}
		if err == nil {
			err = e.checkSize(p.MaxBytes)
		}
		if err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
		s.events = append(s.events, e)
	}
	return slices.Clip(s.events[first:]), nil
}

func appendOutputHeaders(headers, own, input Headers, origin []byte) Headers {
	for _, h := range own {
		if h.Key != OriginHeader { // as when a handler passes its input's headers on
			headers = append(headers, h)
		}
	}
	for _, h := range input {
		// If the handler set its own traceparent, the input's tracestate does not belong to
		// it.
		replaced := own.Get(h.Key) != nil || h.Key == "tracestate" && own.Get("traceparent") != nil
		if slices.Contains(traceHeaders[:], h.Key) && !replaced {
			headers = append(headers, h)
		}
	}
	return append(headers, Header{Key: OriginHeader, Value: origin})
}

// WithoutTraceOf returns an output's headers without a traceparent that was copied from its input.
func WithoutTraceOf(input *kgo.Record, headers Headers) Headers {
	const name = "traceparent"
	if own := headers.Get(name); own == nil || !bytes.Equal(own, Headers(input.Headers).Get(name)) {
		return headers
	}
	return slices.DeleteFunc(slices.Clone(headers), func(h Header) bool { return h.Key == name })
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
func (e *Event) checkSize(limit int) error {
	const idHeader = 64 // an upper bound on the id header's size, without the id itself
	if Size(&kgo.Record{Key: e.Key, Value: e.Value, Headers: e.Headers})+len(e.ID)+idHeader <= limit {
		return nil
	}
	return CheckSize(e.Record(""), limit)
}
