package main

import (
	"context"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"

	"github.com/kgen/kgen/e2e/bench/work"
)

// watermillConsume reads the subscription itself, which is quicker than a
// router's goroutine for each message.
func watermillConsume(ctx context.Context, m *work.Meter) {
	subscriber, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers:               m.Brokers,
		ConsumerGroup:         m.Group,
		Unmarshaler:           kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: saramaConfig(),
	}, watermill.NopLogger{})
	work.Must(err)
	messages, err := subscriber.Subscribe(ctx, m.Topic)
	work.Must(err)
	for range m.Workers {
		go func() {
			for msg := range messages {
				m.Handle(decode(msg.Payload).Amount)
				msg.Ack()
			}
		}()
	}
}
