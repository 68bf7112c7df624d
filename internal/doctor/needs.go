package doctor

import (
	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/positions"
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
	stored := func(topic string) audit.Need {
		need := audit.Stored{Topic: topic, Durability: durability}
		if p.Generated {
			need.Create = spec.Name + " topics apply"
		}
		return need
	}
	writes := func(topic string) audit.Need {
		return audit.Writes{Topic: topic, MaxBytes: spec.Settings.Producer.MaxRecordBytes + event.BatchOverhead, Compression: spec.Compression}
	}
	total := spec.Ordering == specs.OrderTotal

	needs := []audit.Need{audit.Cluster{Durability: durability}, stored(p.Topic)}
	if total || spec.Ordering != specs.OrderNone && p.Generated {
		needs = append(needs, audit.Order{Topic: p.Topic, Partitions: settings.Partitions, Total: total})
	}
	if durability.Lossless {
		needs = append(needs, audit.Uncompacted{Topic: p.Topic, Strictly: total || spec.Versioned()})
	}
	if spec.Produces() {
		needs = append(needs, writes(p.Topic))
	}
	if spec.Delay > 0 {
		needs = append(needs, audit.Delay{Topic: p.Topic, Length: spec.Delay})
	}
	if spec.KeepsIDs() {
		needs = append(needs, audit.IDs{Topic: p.Topic, Retention: spec.Settings.Dedupe.Retention})
	}
	if spec.Consumes() {
		needs = append(needs, audit.KeepsUp{Topic: p.Topic, Group: p.Group, Wait: spec.Delay}, audit.Offsets(durability))
	}
	if spec.Processes() {
		needs = append(needs, stored(p.OutputTopic), writes(p.OutputTopic))
		if total {
			needs = append(needs, audit.Order{Topic: p.OutputTopic, Partitions: 1, Total: true})
		}
	}
	if spec.DeadLetters() && p.Generated {
		dead := deadletter.Topic(p.Topic, p.Group)
		needs = append(needs, stored(dead), audit.DeadLetters{Topic: dead, From: p.Topic, Headroom: deadletter.Headroom})
	}
	if spec.PositionsTopic != "" && p.Generated {
		needs = append(needs, audit.Positions{Topic: positions.Topic(p.Topic, p.Group), Create: spec.Name + " topics apply"})
	}
	if spec.UsesTransactions() {
		needs = append(needs, audit.Transactions(durability))
	}
	return needs
}
