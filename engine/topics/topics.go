// Package topics creates the topics of a service ([Apply]), and checks at start that
// they exist ([Await]).
package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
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

// ReplicatedLike returns a topic that has as many replicas as another, and takes writes while
// one of them is down.
func ReplicatedLike(name string, other kadm.TopicDetail) Topic {
	replicas := len(other.Partitions[0].Replicas)
	return Topic{Name: name, ReplicationFactor: replicas, MinInsyncReplicas: min(2, max(1, replicas-1)), Configs: make(map[string]string)}
}

// kafkaMaxBytes is Kafka's default size limit, which other clients count on.
const kafkaMaxBytes = 1_048_588

// SizeLimit returns the topic's max.message.bytes, given that of TakesFrom, or else 0.
func (t Topic) SizeLimit(sourceLimit int) int {
	return max(t.MaxBytes, kafkaMaxBytes, sourceLimit) + t.Headroom
}

// AllConfigs returns every config that the topic is created with. Its argument is SizeLimit's.
func (t Topic) AllConfigs(sourceLimit int) map[string]string {
	configs := map[string]string{
		"min.insync.replicas": strconv.Itoa(t.MinInsyncReplicas),
		"max.message.bytes":   strconv.Itoa(t.SizeLimit(sourceLimit)),
	}
	maps.Copy(configs, t.Configs)
	return configs
}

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
		created, err := create(ctx, admin, t, cfg.Log)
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

func create(ctx context.Context, admin *kadm.Client, t Topic, log *slog.Logger) (bool, error) {
	// Look the topic up first, so that an account that may not create topics gets no error
	// for one that exists.
	if err := lookUp(ctx, admin, t.Name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, err
	}
	var sourceLimit int
	if t.TakesFrom != "" {
		var err error
		if sourceLimit, err = sizeLimit(ctx, admin, t.TakesFrom); err != nil {
			return false, err
		}
	}
	configs := make(map[string]*string)
	for name, value := range t.AllConfigs(sourceLimit) {
		configs[name] = &value
	}
	resp, err := admin.CreateTopic(ctx, t.Partitions, int16(t.ReplicationFactor), configs, t.Name)
	if isRefusal(err) && leaveOutRefused(ctx, admin, t, configs, log) {
		resp, err = admin.CreateTopic(ctx, t.Partitions, int16(t.ReplicationFactor), configs, t.Name)
	}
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

func isRefusal(err error) bool {
	return errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.PolicyViolation)
}

// leaveOutRefused removes the configs that a cluster forbids, as hosted clusters often
// do, and reports whether it has removed any. It asks about each one alone.
func leaveOutRefused(ctx context.Context, admin *kadm.Client, t Topic, configs map[string]*string, log *slog.Logger) (removed bool) {
	validate := func(configs map[string]*string) kadm.CreateTopicResponse {
		answers, _ := admin.ValidateCreateTopics(ctx, t.Partitions, int16(t.ReplicationFactor), configs, t.Name) // no answer is no refusal
		return answers[t.Name]
	}
	if validate(nil).Err != nil {
		return false // it is the topic that is refused
	}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		if answer := validate(map[string]*string{name: configs[name]}); isRefusal(answer.Err) {
			log.Warn("the cluster refuses a topic setting, which is left out: topics check says whether its default will do",
				"topic", t.Name, "setting", name, "value", *configs[name], "error", cmp.Or(answer.ErrMessage, answer.Err.Error()))
			delete(configs, name)
			removed = true
		}
	}
	return removed
}

func sizeLimit(ctx context.Context, admin *kadm.Client, topic string) (int, error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return 0, fmt.Errorf("reading the size limit of %s: %w", topic, err)
	}
	for _, resource := range described {
		if resource.Err != nil && !errors.Is(resource.Err, kerr.UnknownTopicOrPartition) {
			return 0, fmt.Errorf("reading the size limit of %s: %w", topic, resource.Err)
		}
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
