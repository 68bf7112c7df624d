package positions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/topics"
)

// Topic names the topic that holds a group's positions.
func Topic(topic, group string) string { return topic + "." + group + ".pos" }

// Compacted returns t with the settings that a positions topic needs.
func Compacted(t topics.Topic) topics.Topic {
	t.Partitions, t.MaxBytes = 1, 0
	t.Configs["cleanup.policy"] = "compact"
	t.Configs["segment.ms"] = "86400000" // the newest segment is never compacted
	return t
}

// createTimeout bounds the creation of a missing topic.
const createTimeout = 5 * time.Second

// write sends records, and first creates the topic if need be. The caller holds k.mu.
func (k *Keeper) write(ctx context.Context, records []*kgo.Record) error {
	if !k.exists {
		if err := k.create(ctx); err != nil {
			return err
		}
		k.exists = true
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// ProduceSync would wait for a broker that has gone silent.
	results := make(chan error, len(records))
	for _, r := range records {
		k.client.TryProduce(ctx, r, func(_ *kgo.Record, err error) { results <- err })
	}
	for range records {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// create makes the topic if it is missing, with as many replicas as the input has.
func (k *Keeper) create(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	// One at a time: an operator who only handles dead letters may not describe the input.
	admin := kadm.NewClient(k.client)
	if own, err := admin.ListTopics(ctx, k.topic); err != nil || own[k.topic].Err == nil {
		return err
	}
	details, err := admin.ListTopics(ctx, k.input)
	if err = errors.Join(err, details[k.input].Err); err != nil {
		return err
	}
	return topics.Apply(ctx, k.cfg, nil, Compacted(topics.ReplicatedLike(k.topic, details[k.input])))
}

// failed handles the error of a write. It returns an error, which stops the commit,
// only if the write was to withdraw an exact position.
func (k *Keeper) failed(err error, withdraws bool) error {
	gone := errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
	if gone {
		k.client.PurgeTopicsFromClient(k.topic)
	}
	// If the service cannot create or write the topic, it is taken to hold no position
	// that would need withdrawing.
	k.unusable = gone || errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed) ||
		errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidTopicException) ||
		errors.Is(err, kerr.InvalidReplicationFactor)
	if k.unusable {
		k.exists = false
	} else if withdraws {
		return fmt.Errorf("writing to %s: %w", k.topic, err)
	}
	k.retry = time.Now().Add(interval)
	if time.Since(k.complained) >= time.Minute {
		k.complained = time.Now()
		k.cfg.Log.Error("cannot save the position, which is then lost if Kafka forgets the group: run `"+k.cfg.Name+" topics apply`, and grant READ and WRITE on the topic",
			"topic", k.topic, "error", err)
	}
	return nil
}
