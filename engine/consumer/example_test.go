package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// A record that fails is retried, and the next one of its key waits for it.
func Example() {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "accounts"))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	kafka := client.Config{Brokers: cluster.ListenAddrs(), Name: "example", Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()

	writer, err := kafka.New(kgo.DefaultProduceTopic("accounts"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer writer.Close()
	sent := writer.ProduceSync(ctx, kgo.KeyStringRecord("alice", "open"), kgo.KeyStringRecord("alice", "close"))
	if err := sent.FirstErr(); err != nil {
		fmt.Println(err)
		return
	}

	c := consumer.New(consumer.Config{
		Client:          kafka,
		Topic:           "accounts",
		Group:           "example",
		Join:            consumer.Group{SessionTimeout: 10 * time.Second, RebalanceTimeout: time.Minute}.Join,
		Start:           consumer.Earliest,
		Rule:            consumer.CommitAfterHandling,
		Order:           consumer.ByKey,
		Workers:         8,
		Window:          consumer.Limit{Records: 1000, Bytes: 8 << 20},
		MaxBatchBytes:   8 << 20,
		CommitInterval:  time.Second,
		Backoff:         10 * time.Millisecond,
		MaxBackoff:      time.Second,
		StuckAfter:      time.Minute,
		ShutdownTimeout: 10 * time.Second,
	}, func(_ context.Context, a *consumer.Attempt) error {
		action := string(a.Record.Value)
		fmt.Println(action, "attempt", a.Number)
		if action == "open" && a.Number == 1 {
			return errors.New("the database is busy")
		}
		if action == "close" {
			stop() // Run lets this record finish, and commits it
		}
		return nil
	})
	fmt.Println("stopped with error:", c.Run(ctx))
	// Output:
	// open attempt 1
	// open attempt 2
	// close attempt 1
	// stopped with error: <nil>
}
