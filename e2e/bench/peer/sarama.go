package main

import (
	"context"
	"time"

	"github.com/IBM/sarama"

	"github.com/kgen/kgen/e2e/bench/work"
)

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.V4_0_0_0
	config.ChannelBufferSize = 4096
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = commitInterval
	// A partition whose reader takes longer than this is left out of the next fetch.
	config.Consumer.MaxProcessingTime = 10 * time.Second
	return config
}

func saramaConsume(ctx context.Context, m *work.Meter) {
	group, err := sarama.NewConsumerGroup(m.Brokers, m.Group, saramaConfig())
	work.Must(err)
	for ctx.Err() == nil {
		work.Must(group.Consume(ctx, []string{m.Topic}, claims{m}))
	}
}

// claims handles each partition in a goroutine of its own.
type claims struct{ meter *work.Meter }

func (claims) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (claims) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c claims) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for msg := range claim.Messages() {
		c.meter.Handle(decode(msg.Value).Amount)
		session.MarkMessage(msg, "")
	}
	return nil
}

func saramaProducerConfig() *sarama.Config {
	config := saramaConfig()
	config.Producer.Idempotent = true
	config.Net.MaxOpenRequests = 1 // as idempotence requires
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Compression = sarama.CompressionLZ4
	config.Producer.Return.Successes = true
	return config
}

func saramaProduce(_ context.Context, m *work.Meter) {
	producer, err := sarama.NewAsyncProducer(m.Brokers, saramaProducerConfig())
	work.Must(err)

	go func() { work.Must(<-producer.Errors()) }()
	go func() {
		for msg := range producer.Successes() {
			m.Count(msg.Metadata.(int64))
		}
	}()
	m.Feed(func(d work.Deposit) {
		producer.Input() <- &sarama.ProducerMessage{
			Topic: m.Topic, Key: sarama.StringEncoder(d.Account), Value: sarama.ByteEncoder(encode(d)),
			Headers:  []sarama.RecordHeader{{Key: []byte("id"), Value: newID()}},
			Metadata: d.Amount,
		}
	})
}
