package producer_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
)

func Example() {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "deposits"))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	p, err := producer.New(producer.Config{
		Client:          client.Config{Brokers: cluster.ListenAddrs(), Name: "example", Log: slog.Default()},
		Topic:           "deposits",
		Order:           producer.ByKey,
		MaxRecordBytes:  1000,
		BufferRecords:   10_000,
		BufferBytes:     32 << 20,
		DeliveryTimeout: 30 * time.Second,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	ctx := context.Background()
	defer p.Close(ctx)

	for _, e := range []event.Event{
		{ID: "d1", Key: []byte("alice"), Value: []byte(`{"amount":10}`)},
		{ID: "d2", Key: []byte("bob"), Value: make([]byte, 2000)}, // over MaxRecordBytes
	} {
		result, err := p.Send(ctx, e)
		switch {
		case err == nil:
			fmt.Println(result.ID, result.Outcome, "at offset", result.Offset)
		case result.Retryable:
			fmt.Println(result.ID, result.Outcome, "and can be sent again with the same id")
		default:
			fmt.Println(result.ID, result.Outcome, "and must be changed first")
		}
	}
	// Output:
	// d1 acknowledged at offset 0
	// d2 failed and must be changed first
}
