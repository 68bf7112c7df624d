package audit

import "cmp"

// DeadLetters needs a topic to take any record of another, and to keep it.
type DeadLetters struct {
	Topic, From string
	// Headroom is how much larger than its record a dead letter can be.
	Headroom int
}

func (n DeadLetters) gather(g *gathering) {
	g.topic(n.Topic)
	g.topic(n.From)
}

func (n DeadLetters) judge(f Facts) []Finding {
	return append(Uncompacted{Topic: n.Topic, Strictly: true}.judge(f), n.size(f), n.retention(f))
}

func (n DeadLetters) size(f Facts) Finding {
	const key = "max.message.bytes"
	c := check{"record-size", n.Topic}
	limit, err := f.Topics[n.Topic].Configs.number(key)
	source, sourceErr := f.Topics[n.From].Configs.number(key)
	if err := cmp.Or(err, sourceErr); err != nil {
		return c.unknown(key, err)
	}
	if need := source + int64(n.Headroom); limit < need {
		return c.found(Unsafe, "%s is %d, and a dead letter from %s can take %d", key, limit, n.From, need).
			withRisk("A large record that fails cannot be dead-lettered, and stops its partition's commit.", f.set(n.Topic, key, need))
	}
	return c.ok("it has room for any record of %s", n.From)
}

func (n DeadLetters) retention(f Facts) Finding {
	const risk = "A dead letter may be the last copy of its record, and is deleted whether or not it was replayed."
	return check{"retention-dead-letters", n.Topic}.keepsForEver(f, "dead letters", Warning, risk)
}
