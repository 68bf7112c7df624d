package main

import (
	"context"
	"database/sql"
	"slices"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver

	"github.com/kgen/kgen/e2e/bench/work"
)

func openPool(m *work.Meter) *sql.DB {
	db, err := sql.Open("pgx", m.Database)
	work.Must(err)
	db.SetMaxIdleConns(work.Callers)
	return db
}

// postgresInsert commits each deposit as a row, in a transaction of its own. It takes
// no lock, so a key's rows may commit in another order than that of their numbers.
func postgresInsert(ctx context.Context, m *work.Meter) {
	db := openPool(m)
	_, err := db.ExecContext(ctx, `CREATE TABLE outbox (
		seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text NOT NULL, topic text NOT NULL, key bytea, payload bytea)`)
	work.Must(err)
	m.FeedConcurrently(func(d work.Deposit) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (id, topic, key, payload) VALUES ($1, $2, $3, $4)`,
			string(newID()), m.Topic, []byte(d.Account), encode(d)); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// watermillForward stores the job's deposits in Watermill's outbox, and then has its
// forwarder send them.
func watermillForward(ctx context.Context, m *work.Meter) {
	const outbox = "outbox"
	db, logger := watermillsql.BeginnerFromStdSQL(openPool(m)), watermill.NopLogger{}
	schema := watermillsql.DefaultPostgreSQLSchema{SubscribeBatchSize: 1000} // ten times the default, for fewer queries
	subscriber, err := watermillsql.NewSubscriber(db, watermillsql.SubscriberConfig{
		SchemaAdapter: schema, OffsetsAdapter: watermillsql.DefaultPostgreSQLOffsetsAdapter{},
	}, logger)
	work.Must(err)
	work.Must(subscriber.SubscribeInitialize(outbox))

	table, err := watermillsql.NewPublisher(db, watermillsql.PublisherConfig{SchemaAdapter: schema}, logger)
	work.Must(err)
	backlog := forwarder.NewPublisher(table, forwarder.PublisherConfig{ForwarderTopic: outbox})
	var messages []*message.Message
	for n := range int64(m.Records) {
		d := m.Deposit(n + 1)
		msg := message.NewMessage(string(newID()), encode(d))
		msg.Metadata.Set("key", d.Account)
		messages = append(messages, msg)
	}
	for some := range slices.Chunk(messages, 1000) {
		work.Must(backlog.Publish(m.Topic, some...))
	}
	_, err = db.ExecContext(ctx, "ANALYZE")
	work.Must(err)

	config := saramaProducerConfig()
	config.Producer.Compression = sarama.CompressionNone // a batch of one record gains nothing
	publisher, err := kafka.NewPublisher(kafka.PublisherConfig{
		Brokers: m.Brokers, OverwriteSaramaConfig: config,
		Marshaler: kafka.NewWithPartitioningMarshaler(func(_ string, msg *message.Message) (string, error) { return msg.Metadata.Get("key"), nil }),
	}, logger)
	work.Must(err)
	relay, err := forwarder.NewForwarder(subscriber, counting{publisher, m}, logger, forwarder.Config{ForwarderTopic: outbox})
	work.Must(err)
	work.Must(relay.Run(ctx))
}

// counting counts the messages that Kafka has acknowledged.
type counting struct {
	message.Publisher
	meter *work.Meter
}

func (c counting) Publish(topic string, messages ...*message.Message) error {
	work.Must(c.Publisher.Publish(topic, messages...))
	for _, msg := range messages {
		c.meter.CountSent(msg.Payload)
	}
	return nil
}
