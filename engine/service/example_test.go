package service_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// This service sends an event to its topic, and handles it at least once.
func Example() {
	definition := service.Definition{
		Name:      "greeter",
		Role:      service.RoleBoth,
		Guarantee: service.AtLeastOnce,
		Topics:    service.Topics{Main: "names"},
		Consumer:  service.Consumer{Group: "greeter"},
	}
	cluster := kfake.MustCluster(kfake.NumBrokers(3))
	defer cluster.Close()
	cfg := definition.DefaultConfig() // a real program calls ConfigFromEnv
	cfg.Brokers, cfg.Log = cluster.ListenAddrs(), slog.New(slog.DiscardHandler)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	must(definition.ApplyTopics(ctx, cfg, 3, nil))
	svc, err := service.Open(ctx, definition, cfg, service.Chain[string, service.Nothing]{
		Decode: func(r consumer.Record) (string, error) { return string(r.Value), nil },
		Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[string]) ([]event.Event, error) {
			fmt.Println("hello,", msg.Value)
			stop()
			return nil, nil
		},
	})
	must(err)

	result, err := svc.Producer().Send(ctx, event.Event{Value: []byte("Ada")})
	fmt.Println(result.Outcome)
	must(errors.Join(err, svc.Run(ctx), svc.Close(context.Background())))
	// Output:
	// acknowledged
	// hello, Ada
}

// A definition that could not keep its guarantee is refused before anything connects.
func ExampleOpen_refused() {
	definition := service.Definition{Name: "billing", Role: service.RoleConsumer, Guarantee: service.ExactlyOnce, Topics: service.Topics{Main: "orders"}}
	cfg := definition.DefaultConfig()
	cfg.Brokers = []string{"127.0.0.1:9092"}
	_, err := service.Open(context.Background(), definition, cfg, service.Chain[string, service.Nothing]{
		Decode: func(r consumer.Record) (string, error) { return string(r.Value), nil },
		Handle: func(context.Context, service.Nothing, consumer.Message[string]) ([]event.Event, error) {
			return nil, nil
		},
	})
	fmt.Println(err)
	// Output: the service's definition is wrong: ExactlyOnce needs Dedupe.Store, unless the Role is RoleProcessor or RoleProducer
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
