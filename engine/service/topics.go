package service

import (
	"context"
	"strconv"
	"time"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/topics"
)

// ApplyTopics creates the service's topics where they are missing, and reports on each
// if report is not nil. Pass fewer replicas than the definition asks for only in
// development.
func (d Definition) ApplyTopics(ctx context.Context, cfg Config, replicas int, report func(topic string, created bool)) error {
	return d.WithHost(ctx, cfg, func(h *Host) error {
		if replicas < h.Definition.Topics.ReplicationFactor {
			cfg.Log.Warn("with so few replicas the guarantee does not hold: losing one broker can lose acknowledged records", "replicas", replicas)
		}
		return topics.Apply(ctx, h.Client(), report, h.topics(replicas)...)
	})
}

func (h *Host) topics(replicas int) (all []topics.Topic) {
	d, cfg := h.Definition, h.Config
	topic := func(name string, partitions int) topics.Topic {
		return topics.Topic{
			Name: name, Partitions: int32(partitions),
			ReplicationFactor: replicas, MinInsyncReplicas: min(d.Topics.MinInsyncReplicas, replicas),
			MaxBytes: d.Producer.MaxRecordBytes + event.BatchOverhead,
			Configs:  map[string]string{"unclean.leader.election.enable": strconv.FormatBool(d.Topics.UncleanLeaderElection)},
		}
	}

	for _, in := range h.inputs() {
		main := topic(in.Config.Topic, in.Definition.Topics.Partitions)
		if d.Consumer.Delay > 0 {
			const defaultRetention = 7 * 24 * time.Hour              // Kafka's default, added to the delay
			main.Configs["message.timestamp.type"] = "LogAppendTime" // the delay counts from the broker's clock
			main.Configs["retention.ms"] = strconv.FormatInt((cfg.Delay + defaultRetention).Milliseconds(), 10)
		}
		all = append(all, main)
	}
	for _, name := range d.OutputTopics(cfg) {
		if d.outputOrder() == OrderTotal {
			all = append(all, topic(name, 1))
		} else {
			all = append(all, topic(name, d.Topics.Partitions))
		}
	}
	for i, name := range d.InputTopics(cfg) {
		if d.HasDeadLetters() {
			dead := topic(d.Topics.DeadLetters.Topic(name, cfg.Group), 1)
			dead.TakesFrom, dead.Headroom = name, deadletter.Headroom
			dead.Configs["retention.ms"] = "-1" // a dead letter is the last copy
			dead.Configs["cleanup.policy"] = "delete"
			all = append(all, dead, deadletter.Receipts(topic(name, 1), cfg.Group))
		}
		if d.Retries.Queue != nil {
			all = append(all, d.Retries.Queue.Describe(topic(name, int(all[i].Partitions)), cfg.Group))
		}
		if d.hasPositionsTopic() {
			all = append(all, positions.Compacted(topic(positions.Topic(name, cfg.Group), 1)))
		}
	}
	return all
}

func (d Definition) hasPositionsTopic() bool { return d.consumes() && d.Dedupe.Store == nil }
