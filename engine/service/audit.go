package service

import (
	"context"

	"github.com/kgen/kgen/engine/acl"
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
		if err != nil || len(report.With(audit.Unknown)) == 0 {
			return err
		}
		p, err := h.permissions(acl.TopicsCheck)
		if err != nil {
			return err
		}
		defer p.Close()
		return p.check(ctx)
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
	stored := func(topic string) audit.Stored {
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

	need(true, audit.Cluster{Durability: durability})
	for _, in := range h.inputs() {
		topic, order := in.Config.Topic, in.Definition.Order
		need(true, stored(topic))
		need(order != OrderNone, audit.Order{Topic: topic, Partitions: in.Definition.Topics.Partitions, Total: order == OrderTotal})
		need(durability.Lossless && !d.Topics.Retention[in.declared()].Stated(), audit.Uncompacted{Topic: topic, Strictly: order == OrderTotal || d.Store().Method == ByVersion})
		need(d.produces(), written(topic))
		need(d.Consumer.Delay > 0, audit.Delay{Topic: topic, Length: cfg.Delay})
		need(d.idRetention() > 0, audit.IDs{Topic: topic, Retention: d.idRetention()})
		need(d.consumes(), audit.KeepsUp{Topic: topic, Group: cfg.Group, Wait: cfg.Delay})
	}
	need(d.consumes(), audit.Offsets(durability))
	for _, topic := range d.OutputTopics(cfg) {
		need(true, stored(topic), written(topic))
		need(d.outputOrder() == OrderTotal, audit.Order{Topic: topic, Partitions: 1, Total: true})
	}
	for _, topic := range d.InputTopics(cfg) {
		dead := d.Topics.DeadLetters.Topic(topic, cfg.Group)
		need(d.HasDeadLetters(), stored(dead), audit.DeadLetters{Topic: dead, From: topic, Headroom: deadletter.Headroom})
		need(d.HasDeadLetters(), audit.Receipts{Stored: stored(deadletter.ReceiptsTopic(topic, cfg.Group))})
		retries := d.retryTopic(topic, cfg.Group)
		need(retries != "", stored(retries), audit.Retries{Topic: retries, From: topic})
		need(d.hasPositionsTopic(), audit.Positions{Topic: positions.Topic(topic, cfg.Group), Create: create})
	}
	for _, retained := range h.retentionNeeds() {
		need(true, retained)
	}
	need(d.usesTransactions(), audit.Transactions(durability))
	return needs
}
