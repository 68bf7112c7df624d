package service

import (
	"context"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
)

// CheckTopics audits the cluster and the service's topics against the guarantee. It
// changes nothing.
func (d Definition) CheckTopics(ctx context.Context, cfg Config) (report audit.Report, err error) {
	err = d.WithHost(ctx, cfg, func(h *Host) (err error) {
		report, err = audit.Run(ctx, h.Client(), h.needs()...)
		return err
	})
	return report, err
}

// needs returns what the guarantee requires of the cluster and of each topic.
func (h *Host) needs() (needs []audit.Need) {
	d, cfg := h.Definition, h.Config
	create := d.Name + " topics apply"
	if d.Embedded != "" {
		create = "call " + d.Embedded + ".ApplyTopics"
	}
	durability := audit.Durability{
		Replicas: d.Topics.ReplicationFactor, MinInSync: d.Topics.MinInsyncReplicas,
		UncleanElection: d.Topics.UncleanLeaderElection, Lossless: d.Guarantee != AtMostOnce,
	}
	stored := func(topic string) audit.Need {
		return audit.Stored{Topic: topic, Durability: durability, Create: create}
	}
	written := func(topic string) audit.Need {
		return audit.Writes{Topic: topic, MaxBytes: d.Producer.MaxRecordBytes + event.BatchOverhead, Compression: string(d.Producer.Compression)}
	}
	need := func(applies bool, more ...audit.Need) {
		if applies {
			needs = append(needs, more...)
		}
	}

	total, dead := d.Order == OrderTotal, deadletter.Topic(cfg.Topic, cfg.Group)
	need(true, audit.Cluster{Durability: durability}, stored(cfg.Topic))
	need(d.Order != OrderNone, audit.Order{Topic: cfg.Topic, Partitions: d.Topics.Partitions, Total: total})
	need(durability.Lossless, audit.Uncompacted{Topic: cfg.Topic, Strictly: total || d.Store().Method == ByVersion})
	need(d.produces(), written(cfg.Topic))
	need(d.Consumer.Delay > 0, audit.Delay{Topic: cfg.Topic, Length: cfg.Delay})
	need(d.idRetention() > 0, audit.IDs{Topic: cfg.Topic, Retention: d.idRetention()})
	need(d.consumes(), audit.KeepsUp{Topic: cfg.Topic, Group: cfg.Group, Wait: cfg.Delay}, audit.Offsets(durability))
	need(d.processes(), stored(cfg.OutputTopic), written(cfg.OutputTopic))
	need(d.processes() && total, audit.Order{Topic: cfg.OutputTopic, Partitions: 1, Total: true})
	need(d.HasDeadLetters(), stored(dead), audit.DeadLetters{Topic: dead, From: cfg.Topic, Headroom: deadletter.Headroom})
	need(d.hasPositionsTopic(), audit.Positions{Topic: positions.Topic(cfg.Topic, cfg.Group), Create: create})
	need(d.usesTransactions(), audit.Transactions(durability))
	return needs
}
