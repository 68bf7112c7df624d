// Command confluent is the peer on confluent-kafka-go, for the codec that its argument
// names. It needs cgo, so it is a module of its own, which only the benchmark builds.
//
// The benchmark supplies the two internal packages: its own package work, and the
// Protobuf type of the starter. So go get works here, but go mod tidy does not.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/avrov3"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/protobuf"

	"example.com/deposits/internal/schemas"
	"example.com/deposits/internal/work"
)

const commitInterval = time.Second

// A decoder returns the amount of a deposit.
type decoder func(topic string, value []byte) int64

var decoders = map[string]func(schemaregistry.Client) decoder{"avro": avroDecoder, "protobuf": protobufDecoder}

func main() {
	if len(os.Args) != 2 || decoders[os.Args[1]] == nil {
		work.Must(fmt.Errorf("%q does not name a codec", os.Args[1:]))
	}
	m := work.FromEnv()
	registry, err := schemaregistry.NewClient(schemaregistry.NewConfig(m.Registry))
	work.Must(err)
	consume(m, decoders[os.Args[1]](registry))
}

// consume is at least once, because it commits only between records. That spares it a
// call into C to store each offset.
func consume(m *work.Meter, decode decoder) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers":  strings.Join(m.Brokers, ","),
		"group.id":           m.Group,
		"auto.offset.reset":  "earliest",
		"isolation.level":    "read_committed",
		"enable.auto.commit": false,
		// By default a full queue stops the fetching for a second, and runs dry meanwhile.
		"fetch.queue.backoff.ms": 10,
	})
	work.Must(err)
	work.Must(consumer.Subscribe(m.Topic, nil))
	ticks, uncommitted := time.Tick(commitInterval), false
	for {
		switch event := consumer.Poll(100).(type) {
		case *kafka.Message:
			work.Must(event.TopicPartition.Error)
			m.Handle(decode(m.Topic, event.Value))
			uncommitted = true
		case kafka.Error:
			work.Must(event)
		}
		select {
		case <-ticks:
			if uncommitted {
				_, err := consumer.Commit()
				work.Must(err)
				uncommitted = false
			}
		default:
		}
	}
}

func avroDecoder(registry schemaregistry.Client) decoder {
	config := avrov3.NewDeserializerConfig()
	config.SubjectNameStrategyType = serde.TopicNameStrategyType // the default asks the registry
	deserializer, err := avrov3.NewDeserializer(registry, serde.ValueSerde, config)
	work.Must(err)
	return func(topic string, value []byte) int64 {
		var d struct {
			Account string `avro:"account"`
			Amount  int64  `avro:"amount"`
		}
		work.Must(deserializer.DeserializeInto(topic, value, &d))
		return d.Amount
	}
}

func protobufDecoder(registry schemaregistry.Client) decoder {
	config := protobuf.NewDeserializerConfig()
	config.SubjectNameStrategyType = serde.TopicNameStrategyType
	deserializer, err := protobuf.NewDeserializer(registry, serde.ValueSerde, config)
	work.Must(err)
	return func(topic string, value []byte) int64 {
		var d schemas.Deposit
		work.Must(deserializer.DeserializeInto(topic, value, &d))
		return d.Amount
	}
}
