package audit

import (
	"cmp"
	"errors"
	"slices"
)

// Stored needs a topic to exist, and to keep what it has acknowledged.
type Stored struct {
	Topic string
	Durability
	// Create is the command that creates it, if there is a better one than Kafka's.
	Create string
}

func (n Stored) gather(g *gathering) { g.topic(n.Topic) }

func (n Stored) judge(f Facts) []Finding {
	c := check{"topic", n.Topic}
	switch err := f.Topics[n.Topic].Err; {
	case errors.Is(err, ErrMissing):
		create := f.tool("topics", "--create --topic %s --replication-factor %d --config min.insync.replicas=%d", n.Topic, n.Replicas, n.MinInSync)
		return []Finding{c.found(Unsafe, "it does not exist").
			withRisk("Nothing can be written to it, unless the brokers create it with their own defaults.", cmp.Or(n.Create, create))}
	case err != nil:
		return []Finding{c.unknown("its replicas", err)}
	}
	const holds = "acknowledged records"
	return []Finding{n.replicas(f, holds), n.inSync(f, holds), n.election(f, holds), n.availability(f)}
}

// factor is the replication factor of the partition that has the lowest.
func (t Topic) factor() int {
	return len(slices.MinFunc(t.Partitions, func(a, b Partition) int { return len(a.Replicas) - len(b.Replicas) }).Replicas)
}

// replicas checks the replication factor. Here and below, holds says what is in the
// topic, for the sentence about the risk.
func (n Stored) replicas(f Facts, holds string) Finding {
	c, factor := check{"replication-factor", n.Topic}, f.Topics[n.Topic].factor()
	if factor < n.Replicas {
		return c.found(n.shortfall(), "the replication factor is %d, below %d", factor, n.Replicas).withRisk(
			"One failed broker stops writes, or takes "+holds+" with it.",
			f.tool("reassign-partitions", "--execute --reassignment-json-file plan.json  # listing %d replicas for each partition", n.Replicas))
	}
	return c.ok("the replication factor is %d", factor)
}

func (n Stored) inSync(f Facts, holds string) Finding {
	const key = "min.insync.replicas"
	c, t := check{"min-insync-replicas", n.Topic}, f.Topics[n.Topic]
	least, err := t.Configs.number(key)
	factor, fix := int64(t.factor()), f.set(n.Topic, key, n.MinInSync)
	if factor < int64(n.Replicas) {
		fix += "  # once it has more replicas"
	}
	switch {
	case err != nil:
		return c.unknown(key, err)
	case least < int64(n.MinInSync):
		return c.found(n.shortfall(), "%s is %d, below %d", key, least, n.MinInSync).
			withRisk("When followers fall behind, "+holds+" are on too few disks to outlast a failure.", fix)
	case least > factor:
		return c.found(n.shortfall(), "%s is %d, above the replication factor of %d", key, least, factor).
			withRisk("Kafka either refuses every write, or acknowledges it with fewer copies than that.", fix)
	case least == factor && n.MinInSync < n.Replicas:
		return c.found(n.shortfall(), "%s is %d, the whole replication factor", key, least).
			withRisk("One broker's restart stops all writes.", fix)
	}
	return c.ok("%s is %d of %d", key, least, factor)
}

func (n Stored) election(f Facts, holds string) Finding {
	const key = "unclean.leader.election.enable"
	c := check{"unclean-election", n.Topic}
	enabled, err := f.Topics[n.Topic].Configs.text(key)
	switch {
	case err != nil:
		return c.unknown(key, err)
	case enabled != "false" && !n.UncleanElection:
		return c.found(n.shortfall(), "%s is %s", key, enabled).
			withRisk("A replica that has fallen behind can become leader, and discard "+holds+".", f.set(n.Topic, key, false))
	}
	return c.ok("%s is %s", key, enabled)
}

func (n Stored) availability(f Facts) Finding {
	c, t := check{"in-sync-replicas", n.Topic}, f.Topics[n.Topic]
	least, _ := t.Configs.number("min.insync.replicas") // inSync reports the error
	var leaderless, unwritable, behind []int
	for i, p := range t.Partitions {
		switch {
		case p.Leader < 0:
			leaderless = append(leaderless, i)
		case len(p.InSync) < min(int(least), len(p.Replicas)):
			unwritable = append(unwritable, i)
		case len(p.InSync) < len(p.Replicas):
			behind = append(behind, i)
		}
	}
	fix := f.tool("topics", "--describe --topic %s  # then restart the brokers that are missing from Isr", n.Topic)
	switch {
	case len(leaderless) > 0:
		return c.found(Unsafe, "partitions %v have no leader", leaderless).
			withRisk("They can be neither read nor written, and their records are lost if no replica returns.", fix)
	case len(unwritable) > 0:
		return c.found(Unsafe, "partitions %v have fewer than %d replicas in sync", unwritable, least).
			withRisk("They refuse writes, and one more failure can lose their records.", fix)
	case len(behind) > 0:
		return c.found(Warning, "partitions %v are under-replicated", behind).withRisk("One more failure can stop writes to them.", fix)
	}
	return c.ok("every replica is in sync")
}
