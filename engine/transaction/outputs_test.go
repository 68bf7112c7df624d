package transaction

import (
	"flag"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

func TestPackedOutputsComeBackWhole(t *testing.T) {
	bytes := rapid.SampledFrom([][]byte{nil, {}, {1}, []byte("id"), make([]byte, 200)})
	headers := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) event.Header {
		return event.Header{Key: rapid.SampledFrom([]string{"", "id", "trace"}).Draw(t, "name"), Value: bytes.Draw(t, "value")}
	}), 0, 3)
	events := rapid.Custom(func(t *rapid.T) event.Event {
		return event.Event{ID: rapid.StringN(1, 5, -1).Draw(t, "id"), Key: bytes.Draw(t, "key"), Value: bytes.Draw(t, "value"), Headers: headers.Draw(t, "headers")}
	})
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var a consumer.Attempt
		Emit(&a, "out", event.Event{ID: "of a try that then failed"})
		letter := events.Draw(t, "letter").Record("dlt")
		_ = Hold(t.Context(), &a, letter)
		want := []kgo.Record{*letter}
		for _, e := range rapid.SliceOfN(events, 0, 8).Draw(t, "events") {
			Emit(&a, "out", e)
			want = append(want, *e.Record("out"))
		}

		limit := rapid.IntRange(1, 1000).Draw(t, "limit")
		var c chunk
		for packed := a.Outputs; len(packed) > 0; c.reset() {
			for added := true; added && len(packed) > 0; {
				packed, added = c.add(packed, nil, limit)
			}
			if c.size > limit && len(c.records) > 1 {
				t.Fatalf("%d records take %d bytes", len(c.records), c.size)
			}
			for _, got := range c.records {
				if got.Timestamp = (time.Time{}); len(want) == 0 || !reflect.DeepEqual(got, want[0]) {
					t.Fatalf("got %+v, want the first of %+v", got, want)
				}
				want = want[1:]
			}
		}
		if len(want) > 0 {
			t.Fatalf("missing: %+v", want)
		}
	})
}
