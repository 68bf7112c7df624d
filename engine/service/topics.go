package service

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/topics"
)

// ApplyTopics creates the service's topics where they are missing, and reports on each
// if report is not nil. It alters none, and warns of one whose retention is not the
// definition's. Pass fewer replicas than the definition asks for only in development.
func (d Definition) ApplyTopics(ctx context.Context, cfg Config, replicas int, report func(topic string, created bool)) error {
	return d.WithHost(ctx, cfg, func(h *Host) error {
		if replicas < h.Definition.Topics.ReplicationFactor {
			cfg.Log.Warn("with so few replicas the guarantee does not hold: losing one broker can lose acknowledged records", "replicas", replicas)
		}
		var existing []string
		plan := h.topicPlan(replicas)
		err := topics.Apply(ctx, h.Client(), func(topic string, created bool) {
			if !created {
				existing = append(existing, topic)
			}
			if report != nil {
				report(topic, created)
			}
		}, plan.Topics()...)
		if err != nil {
			return err
		}
		return h.warnOfRetention(ctx, slices.DeleteFunc(h.retentionNeeds(), func(need audit.Retained) bool { return !slices.Contains(existing, need.Topic) }))
	})
}

// warnOfRetention leaves the change to a person, as it can delete records for good.
func (h *Host) warnOfRetention(ctx context.Context, retained []audit.Retained) error {
	if len(retained) == 0 {
		return nil
	}
	needs := make([]audit.Need, len(retained))
	for i, need := range retained {
		needs[i] = need
	}
	report, err := audit.Run(ctx, h.Client(), needs...)
	for _, f := range report.Findings {
		if f.Status != audit.OK {
			h.Config.Log.Warn("an existing topic keeps its own retention and cleanup policy", "topic", f.Topic, "found", f.Found, "risk", f.Risk, "fix", f.Fix)
		}
	}
	return err
}

// retentionNeeds returns a need for each input and output whose retention is stated.
func (h *Host) retentionNeeds() (needs []audit.Retained) {
	plan := h.topicPlan(h.Definition.Topics.ReplicationFactor)
	for _, t := range slices.Concat(plan.Inputs, plan.Outputs) {
		if t.Retention.Stated() {
			needs = append(needs, audit.Retained{Topic: t.Name, Retention: t.Retention, Lossless: h.Definition.Guarantee != AtMostOnce})
		}
	}
	return needs
}

// TopicPlan is all that a service's topics follow from. ApplyTopics makes one from a
// Definition, and kgen makes one for manifests, so that both describe the same topics.
type TopicPlan struct {
	Inputs, Outputs []PlannedTopic
	Group           string
	Delay           time.Duration

	ReplicationFactor, MinInsyncReplicas int
	UncleanLeaderElection                bool
	MaxRecordBytes                       int

	// Each input has dead letters and their receipts if HasDeadLetters is set, a retry
	// topic if Retries is, and a topic of positions if HasPositions is.
	HasDeadLetters, HasPositions bool
	DeadLetters                  deadletter.Pattern
	Retries                      RetryQueue
}

// PlannedTopic is an input or an output, under its name in Kafka.
type PlannedTopic struct {
	Name       string
	Partitions int
	Retention  topics.Retention
}

func (h *Host) topicPlan(replicas int) TopicPlan {
	d, cfg := h.Definition, h.Config
	plan := TopicPlan{
		Group: cfg.Group, ReplicationFactor: replicas, MinInsyncReplicas: min(d.Topics.MinInsyncReplicas, replicas),
		UncleanLeaderElection: d.Topics.UncleanLeaderElection, MaxRecordBytes: d.Producer.MaxRecordBytes,
		HasDeadLetters: d.HasDeadLetters(), HasPositions: d.hasPositionsTopic(), DeadLetters: d.Topics.DeadLetters, Retries: d.Retries.Queue,
	}
	if d.Consumer.Delay > 0 {
		plan.Delay = cfg.Delay
	}
	for _, in := range h.inputs() {
		plan.Inputs = append(plan.Inputs, PlannedTopic{in.Config.Topic, in.Definition.Topics.Partitions, d.Topics.Retention[in.declared()]})
	}
	partitions := d.Topics.Partitions
	if d.outputOrder() == OrderTotal {
		partitions = 1
	}
	for i, name := range d.Topics.Outputs {
		plan.Outputs = append(plan.Outputs, PlannedTopic{d.outputTopic(cfg, i), partitions, d.Topics.Retention[name]})
	}
	return plan
}

// Topics returns the inputs, the outputs, and then the service's own topics for each input.
func (p TopicPlan) Topics() (all []topics.Topic) {
	topic := func(name string, partitions int) topics.Topic {
		return topics.Topic{
			Name: name, Partitions: int32(partitions),
			ReplicationFactor: p.ReplicationFactor, MinInsyncReplicas: p.MinInsyncReplicas,
			MaxBytes: p.MaxRecordBytes + event.BatchOverhead,
			Configs:  map[string]string{"unclean.leader.election.enable": strconv.FormatBool(p.UncleanLeaderElection)},
		}
	}

	for _, in := range p.Inputs {
		main := topic(in.Name, in.Partitions)
		if p.Delay > 0 {
			const defaultRetention = 7 * 24 * time.Hour              // Kafka's default, added to the delay
			main.Configs["message.timestamp.type"] = "LogAppendTime" // the delay counts from the broker's clock
			main.Configs["retention.ms"] = strconv.FormatInt((p.Delay + defaultRetention).Milliseconds(), 10)
		}
		all = append(all, main.Keeping(in.Retention))
	}
	for _, out := range p.Outputs {
		all = append(all, topic(out.Name, out.Partitions).Keeping(out.Retention))
	}
	for _, in := range p.Inputs {
		if p.HasDeadLetters {
			forever := topics.Retention{Time: topics.Forever} // a dead letter is the last copy
			dead := topic(p.DeadLetters.Topic(in.Name, p.Group), 1).Keeping(forever)
			dead.TakesFrom, dead.Headroom = in.Name, deadletter.Headroom
			all = append(all, dead, deadletter.Receipts(topic(in.Name, 1).Keeping(forever), p.Group))
		}
		if p.Retries != nil {
			all = append(all, p.Retries.Describe(topic(in.Name, in.Partitions), p.Group))
		}
		if p.HasPositions {
			all = append(all, positions.Compacted(topic(positions.Topic(in.Name, p.Group), 1)))
		}
	}
	return all
}

func (d Definition) hasPositionsTopic() bool { return d.consumes() && d.Dedupe.Store == nil }

func (d Definition) checkRetention(refuse func(wrong bool, format string, args ...any)) {
	declared := append(d.declaredInputs(), d.Topics.Outputs...)
	for name, r := range d.Topics.Retention {
		refuse(!slices.Contains(declared, name), "Topics.Retention names %q, which is neither an input nor an output", name)
		refuse(r.Time < 0 || r.Time > 0 && r.Time < time.Millisecond, "the retention of %s must be a millisecond or more, or topics.Forever", name)
		refuse(r.Cleanup != "" && r.Cleanup != topics.CleanupDelete && !r.Compacts(), "there is no Cleanup %q", r.Cleanup)
	}
}
