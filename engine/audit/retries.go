package audit

import "cmp"

// retryBatchBytes is the largest batch that package retry writes. It splits a record that is larger.
const retryBatchBytes = 512 << 10

// Retries needs a topic to have a partition for each of another's, and to keep the
// records that wait in it until the service deletes them.
type Retries struct {
	Topic, From string
}

func (n Retries) gather(g *gathering) {
	g.topic(n.Topic)
	g.topic(n.From)
}

func (n Retries) judge(f Facts) []Finding {
	return append(Uncompacted{Topic: n.Topic, Strictly: true}.judge(f), n.partitions(f), n.size(f), n.retention(f))
}

func (n Retries) partitions(f Facts) Finding {
	c, t, from := check{"partitions", n.Topic}, f.Topics[n.Topic], f.Topics[n.From]
	if err := cmp.Or(t.Err, from.Err); err != nil {
		return c.unknown("its partitions", err)
	}
	if have, need := len(t.Partitions), len(from.Partitions); have < need {
		return c.found(Unsafe, "it has %d partitions, and %s has %d", have, n.From, need).withRisk(
			"The other partitions cannot set a record aside, unless the service is allowed to add to the topic.",
			f.tool("topics", "--alter --topic %s --partitions %d", n.Topic, need))
	}
	return c.ok("it has a partition for each of %s", n.From)
}

func (n Retries) size(f Facts) Finding {
	const key = "max.message.bytes"
	c := check{"record-size", n.Topic}
	limit, err := f.Topics[n.Topic].Configs.number(key)
	switch {
	case err != nil:
		return c.unknown(key, err)
	case limit < retryBatchBytes:
		return c.found(Unsafe, "%s is %d, and the service writes up to %d", key, limit, retryBatchBytes).
			withRisk("The service stops when it has much to set aside at once.", f.set(n.Topic, key, retryBatchBytes))
	}
	return c.ok("it has room for whatever the service sets aside")
}

func (n Retries) retention(f Facts) Finding {
	const risk = "The group has committed past a waiting record, so one that Kafka deletes is lost."
	return check{"retention-retries", n.Topic}.keepsForEver(f, "waiting records", Unsafe, risk)
}
