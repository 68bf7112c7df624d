package audit

import "fmt"

// Order needs a topic's partitions to be those that its order rests on.
type Order struct {
	Topic      string
	Partitions int
	// Total is order across the whole topic.
	Total bool
}

func (n Order) gather(g *gathering) { g.topic(n.Topic) }

func (n Order) judge(f Facts) []Finding { return []Finding{n.partitions(f)} }

func (n Order) partitions(f Facts) Finding {
	c, t := check{"partitions", n.Topic}, f.Topics[n.Topic]
	count := len(t.Partitions)
	switch {
	case t.Err != nil:
		return c.unknown("its partitions", t.Err)
	case n.Total && count > 1:
		return c.found(Unsafe, "it has %d partitions, and total order needs one", count).withRisk(
			"Kafka keeps no order across partitions.",
			f.tool("topics", "--create --partitions 1 --topic NEW  # and move to it: partitions cannot be removed"))
	case count > n.Partitions:
		return c.found(Warning, "it has %d partitions, and topic.partitions is %d", count, n.Partitions).withRisk(
			"If they were added, keys have moved, and a key's new events can overtake its unread ones.",
			fmt.Sprintf("kgen regen --set topic.partitions=%d  # once the older events are read", count))
	}
	return c.ok("its partitions, %d, suit the ordering", count)
}
