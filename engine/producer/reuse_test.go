package producer_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

// With so small a buffer, many rounds use the same flights.
func TestSendKeepsNothingOfAnEarlierOne(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.BufferRecords, cfg.MaxRecordBytes, cfg.Order = 40, 1000, producer.Unordered
	})
	const sends = 600
	var written []event.Event
	for i := range sends {
		e := event.Event{ID: fmt.Sprint(i), Value: bytes.Repeat([]byte{byte(i)}, []int{1, 80, 30, 700, 1500}[i%5])}
		if i%2 == 0 {
			e.Key = []byte(e.ID)
		}
		e.Headers = slices.Repeat(event.Headers{{Key: "h", Value: []byte(e.ID)}}, i%3)
		f.SendAsync(t.Context(), e, func(r producer.Result, err error) { f.ended.Add(ending{r, err}) })
		if len(e.Value) <= f.cfg.MaxRecordBytes {
			written = append(written, e)
		}
	}

	outcomes, records := f.outcomes(sends), f.Read(topic)
	if len(records) != len(written) {
		t.Fatalf("the topic has %d records, want %d", len(records), len(written))
	}
	for offset, e := range written {
		got, want, end := records[offset], e.Record(topic), outcomes[e.ID]
		if !reflect.DeepEqual([]any{got.Key, got.Value, got.Headers}, []any{want.Key, want.Value, want.Headers}) || end.err != nil || end.Offset != int64(offset) {
			t.Fatalf("event %s ended as %+v, and was written as %+v", e.ID, end, got)
		}
		delete(outcomes, e.ID)
	}
	for id, end := range outcomes {
		if end.Outcome != producer.Failed || end.Offset != -1 || !producer.IsBadEvent(end.err) {
			t.Errorf("event %s is too large, and ended as %+v", id, end)
		}
	}
}
