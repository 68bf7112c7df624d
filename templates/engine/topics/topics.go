// Package topics creates the topics of a service, and checks at start that they
// are there.
package topics

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/templates/engine/client"
)

// Topic describes a topic to create.
type Topic struct {
	Name              string
	Partitions        int32
	ReplicationFactor int
	MinInsyncReplicas int
	// MaxBytes is the size of the largest batch that it must take.
	MaxBytes int
	// TakesFrom names a topic whose records this one must have room for, with
	// Headroom bytes to spare.
	TakesFrom string
	Headroom  int
	// Configs are further topic configs.
	Configs map[string]string
}

// kafkaMaxBytes is Kafka's default size limit, which other clients count on.
const kafkaMaxBytes = 1_048_588

// Apply creates the topics that are missing, and reports on each. It never
// alters one that exists.
func Apply(ctx context.Context, cfg client.Config, report func(topic string, created bool), topics ...Topic) error {
	cl, err := cfg.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	for _, t := range topics {
		if t.ReplicationFactor < 1 || t.ReplicationFactor > math.MaxInt16 {
			return fmt.Errorf("the replication factor must be from 1 to %d", math.MaxInt16)
		}
		created, err := create(ctx, admin, t)
		if errors.Is(err, kerr.InvalidReplicationFactor) {
			return fmt.Errorf("creating %s: it needs %d live brokers; on a development cluster, pass --replication-factor 1 (%w)", t.Name, t.ReplicationFactor, err)
		}
		if err != nil {
			return fmt.Errorf("creating %s on %v: %w", t.Name, cfg.Brokers, err)
		}
		if report != nil {
			report(t.Name, created)
		}
	}
	return nil
}

func create(ctx context.Context, admin *kadm.Client, t Topic) (bool, error) {
	// Asking first spares an account that may not create topics an error.
	if err := lookUp(ctx, admin, t.Name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, err
	}
	maxBytes := max(t.MaxBytes, kafkaMaxBytes)
	if t.TakesFrom != "" {
		limit, err := sizeLimit(ctx, admin, t.TakesFrom)
		if err != nil {
			return false, err
		}
		maxBytes = max(maxBytes, limit) + t.Headroom
	}
	configs := map[string]*string{
		"min.insync.replicas": new(strconv.Itoa(t.MinInsyncReplicas)),
		"max.message.bytes":   new(strconv.Itoa(maxBytes)),
	}
	for name, value := range t.Configs {
		configs[name] = &value
	}
	resp, err := admin.CreateTopic(ctx, t.Partitions, int16(t.ReplicationFactor), configs, t.Name)
	switch {
	case errors.Is(err, kerr.TopicAlreadyExists):
		return false, nil
	case err != nil && resp.ErrMessage != "":
		return false, fmt.Errorf("%w: %s", err, resp.ErrMessage)
	case err != nil:
		return false, err
	}
	// Brokers learn of a new topic a moment after its creation returns.
	for lookUp(ctx, admin, t.Name) != nil {
		if !client.Sleep(ctx, 100*time.Millisecond) {
			return true, ctx.Err()
		}
	}
	return true, nil
}

func sizeLimit(ctx context.Context, admin *kadm.Client, topic string) (int, error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return 0, fmt.Errorf("reading the size limit of %s: %w", topic, err)
	}
	for _, resource := range described {
		for _, config := range resource.Configs {
			if config.Key == "max.message.bytes" {
				return strconv.Atoi(config.MaybeValue())
			}
		}
	}
	return 0, nil // the topic is so new that this broker hasn't heard of it
}

func lookUp(ctx context.Context, admin *kadm.Client, topic string) error {
	details, err := admin.ListTopics(ctx, topic)
	if err != nil {
		return err
	}
	if detail, found := details[topic]; found {
		return detail.Err
	}
	return kerr.UnknownTopicOrPartition
}
