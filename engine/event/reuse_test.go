package event_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

var assorted = []event.Event{
	{},
	{ID: "own", Key: []byte("k"), Value: []byte("v"), Headers: event.Headers{header("a", "1")}},
	{Key: []byte{}, Value: []byte{}, Headers: event.Headers{{Key: "nil"}, header("id", "old"), header("b", "2"), header("c", "3")}},
	{Value: make([]byte, 2000)},
}

func TestOutputsThatShareAScratchStayApart(t *testing.T) {
	appending := func(e event.Event, id string) (event.Event, error) {
		e.Headers = append(e.Headers, header("stamp", id))
		return e, nil
	}
	p := event.Processor{Group: "g", Topics: only("out"), MaxBytes: 5000, Stamps: []event.Stamp{appending}}
	prepare := func(s *event.Scratch, n int) []event.Event {
		outputs, err := p.Outputs(s, &kgo.Record{Headers: event.Headers{header("baggage", fmt.Sprint(n))}}, fmt.Sprint(n), assorted)
		if err != nil {
			t.Fatal(err)
		}
		return outputs
	}
	var shared event.Scratch
	for round := range 2 {
		var all [][]event.Event
		for n := range 10 {
			all = append(all, prepare(&shared, 10*round+n))
		}
		for n, got := range all {
			if want := prepare(new(event.Scratch), 10*round+n); !reflect.DeepEqual(got, want) {
				t.Fatalf("input %d has %+v, want %+v", n, got, want)
			}
		}
		shared.Reset()
	}
}
