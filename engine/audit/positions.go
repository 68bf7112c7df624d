package audit

import "errors"

// Positions needs the topic with the copy of a group's positions to keep the
// latest of each for ever.
type Positions struct {
	Topic string
	// Create is the command that creates it.
	Create string
}

func (n Positions) gather(g *gathering) { g.topic(n.Topic) }

func (n Positions) judge(f Facts) []Finding {
	const risk = "If Kafka forgets the group, the service starts as a new group would, and repeats or skips records."
	c, t := check{"positions", n.Topic}, f.Topics[n.Topic]
	if errors.Is(t.Err, ErrMissing) {
		return []Finding{c.found(Warning, "it does not exist").withRisk(risk, n.Create)}
	}
	deletes, err := t.Configs.hasCleanupPolicy("delete")
	switch {
	case err != nil:
		return []Finding{c.unknown("cleanup.policy", err)}
	case deletes:
		return []Finding{c.found(Unsafe, "it deletes old records").withRisk(risk, f.set(n.Topic, "cleanup.policy", "compact"))}
	}
	return []Finding{c.ok("it keeps the latest position of each partition")}
}
