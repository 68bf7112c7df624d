package audit

import "time"

// Delay needs the brokers to set a topic's timestamps, and to keep its records until
// they are due.
type Delay struct {
	Topic  string
	Length time.Duration
}

func (n Delay) gather(g *gathering) { g.topic(n.Topic) }

func (n Delay) judge(f Facts) []Finding { return []Finding{n.clock(f), n.retention(f)} }

func (n Delay) clock(f Facts) Finding {
	const key, want = "message.timestamp.type", "LogAppendTime"
	c := check{"timestamp-type", n.Topic}
	kind, err := f.Topics[n.Topic].Configs.text(key)
	switch {
	case err != nil:
		return c.unknown(key, err)
	case kind != want:
		return c.found(Unsafe, "%s is %s", key, kind).
			withRisk("The delay counts from whatever time a producer gives, so a record can run early or hold up its partition.", f.set(n.Topic, key, want))
	}
	return c.ok("the brokers set its timestamps")
}

func (n Delay) retention(f Facts) Finding {
	const risk = "Records are deleted before they are due."
	c, configs := check{"retention-delay", n.Topic}, f.Topics[n.Topic].Configs
	kept, err := configs.retention()
	size, sizeErr := configs.number("retention.bytes")
	switch {
	case err != nil:
		return c.unknown("its retention", err)
	case kept <= n.Length:
		return c.found(Unsafe, "it keeps records for %s, and the delay is %s", formatDuration(kept), formatDuration(n.Length)).
			withRisk(risk, f.set(n.Topic, "retention.ms", (n.Length+7*24*time.Hour).Milliseconds()))
	case sizeErr != nil:
		return c.unknown("retention.bytes", sizeErr)
	case size >= 0:
		return c.found(Warning, "it keeps only %d bytes a partition, whatever their age", size).withRisk(risk, f.set(n.Topic, "retention.bytes", -1))
	}
	return c.ok("it keeps records for %s, past the delay of %s", formatDuration(kept), formatDuration(n.Length))
}
