package doctor

import (
	"slices"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/specs"
)

// needs returns the list that package service makes from a generated definition.
// TestProjects holds the two together.
func (p *Patient) needs() []audit.Need {
	spec, settings := p.Spec, p.Spec.Settings.Topic
	durability := audit.Durability{
		Replicas: settings.ReplicationFactor, MinInSync: settings.MinInsyncReplicas,
		UncleanElection: settings.UncleanLeaderElection, Lossless: spec.Semantics != specs.AtMostOnce,
	}
	stored := func(topic string) audit.Stored {
		need := audit.Stored{Topic: topic, Durability: durability}
		if p.Generated {
			need.Create = spec.Name + " topics apply"
		}
		return need
	}
	writes := func(topic string) audit.Need {
		return audit.Writes{Topic: topic, MaxBytes: spec.Settings.Producer.MaxRecordBytes + event.BatchOverhead, Compression: spec.Compression}
	}

	needs := []audit.Need{audit.Cluster{Durability: durability}}
	for i, topic := range p.Inputs {
		needs = append(needs, stored(topic))
		needs = append(needs, p.inputNeeds(spec.For(spec.Inputs[i]), topic, writes(topic))...)
	}
	if spec.Consumes() {
		needs = append(needs, audit.Offsets(durability))
	}
	for _, topic := range p.Outputs {
		needs = append(needs, stored(topic), writes(topic))
		if spec.OutputOrdering() == specs.OrderTotal {
			needs = append(needs, audit.Order{Topic: topic, Partitions: 1, Total: true})
		}
	}
	for _, topic := range p.Inputs {
		if spec.DeadLetters() && p.Generated {
			dead := spec.DeadLetterPattern.Topic(topic, p.Group)
			needs = append(needs, stored(dead), audit.DeadLetters{Topic: dead, From: topic, Headroom: deadletter.Headroom})
			needs = append(needs, audit.Receipts{Stored: stored(deadletter.ReceiptsTopic(topic, p.Group))})
		}
		if spec.RetriesDurably() && p.Generated {
			retries := retry.TopicName(topic, p.Group)
			needs = append(needs, stored(retries), audit.Retries{Topic: retries, From: topic})
		}
		if spec.PositionsTopic != "" && p.Generated {
			needs = append(needs, audit.Positions{Topic: positions.Topic(topic, p.Group), Create: spec.Name + " topics apply"})
		}
	}
	names := slices.Concat(p.Inputs, p.Outputs)
	for i, topic := range spec.Topics()[:len(names)] {
		if r := spec.RetentionOf(topic); r.Stated() {
			needs = append(needs, audit.Retained{Topic: names[i], Retention: r, Lossless: durability.Lossless})
		}
	}
	if spec.UsesTransactions() {
		needs = append(needs, audit.Transactions(durability))
	}
	return needs
}

// inputNeeds returns what one input requires of its topic, beyond durability. The
// spec is as it is for that input.
func (p *Patient) inputNeeds(spec specs.Spec, topic string, writes audit.Need) (needs []audit.Need) {
	total := spec.Ordering == specs.OrderTotal
	if total || spec.Ordering != specs.OrderNone && p.Generated {
		needs = append(needs, audit.Order{Topic: topic, Partitions: spec.Settings.Topic.Partitions, Total: total})
	}
	if spec.Semantics != specs.AtMostOnce && !spec.RetentionOf(spec.Topic).Stated() {
		needs = append(needs, audit.Uncompacted{Topic: topic, Strictly: total || spec.Versioned()})
	}
	if spec.Produces() {
		needs = append(needs, writes)
	}
	if spec.Delay > 0 {
		needs = append(needs, audit.Delay{Topic: topic, Length: spec.Delay})
	}
	if spec.KeepsIDs() {
		needs = append(needs, audit.IDs{Topic: topic, Retention: spec.Settings.Dedupe.Retention})
	}
	if spec.Consumes() {
		needs = append(needs, audit.KeepsUp{Topic: topic, Group: p.Group, Wait: spec.Delay})
	}
	return needs
}
