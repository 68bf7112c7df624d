package audit

// Uncompacted needs a topic to keep every record of a key, not only its last.
type Uncompacted struct {
	Topic string
	// Strictly is set if a removed record breaks the guarantee. Otherwise compaction may
	// be what the topic's owner intends, and is a Warning.
	Strictly bool
}

func (n Uncompacted) gather(g *gathering) { g.topic(n.Topic) }

func (n Uncompacted) judge(f Facts) []Finding {
	c, status := check{"compaction", n.Topic}, Warning
	if n.Strictly {
		status = Unsafe
	}
	compacted, err := f.Topics[n.Topic].Configs.hasCleanupPolicy("compact")
	switch {
	case err != nil:
		return []Finding{c.unknown("cleanup.policy", err)}
	case compacted:
		return []Finding{c.found(status, "it is compacted").
			withRisk(removedUnread, f.set(n.Topic, "cleanup.policy", "delete"))}
	}
	return []Finding{c.ok("it is not compacted")}
}
