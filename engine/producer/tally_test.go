package producer_test

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestTallyCountsEachSendOnce(t *testing.T) {
	t.Parallel()
	cfg := producer.Config{
		Client: brokertest.Start(t, kfake.SeedTopics(1, "t")).Config(), Topic: "t", Order: producer.Unordered, Tally: new(producer.Tally),
		MaxRecordBytes: 1000, BufferRecords: 10, BufferBytes: 10_000, DeliveryTimeout: brokertest.Patience,
	}
	p, err := producer.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	batcher := producer.NewBatcher(cfg, "id", time.Minute)
	small := event.Event{Value: []byte("v")}
	_, sendErr := p.Send(t.Context(), small)
	_, batchErr := batcher.SendBatch(t.Context(), []event.Event{small, small})
	_, tooLarge := p.Send(t.Context(), event.Event{Value: make([]byte, 2000)})
	if err := errors.Join(sendErr, batchErr, p.Close(t.Context()), batcher.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	_, tooLate := p.Send(t.Context(), small)
	if got := cfg.Tally.Sends(); got != (producer.Sends{Acknowledged: 3, Failed: 2}) {
		t.Errorf("counted %+v, with the errors %v and %v", got, tooLarge, tooLate)
	}
}
