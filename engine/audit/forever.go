package audit

import "cmp"

// keepsForEver judges a topic that must delete none of what it holds by age or by size.
func (c check) keepsForEver(f Facts, what string, otherwise Status, risk string) Finding {
	configs := f.Topics[c.topic].Configs
	kept, err := configs.retention()
	size, sizeErr := configs.number("retention.bytes")
	switch {
	case cmp.Or(err, sizeErr) != nil:
		return c.unknown("its retention", cmp.Or(err, sizeErr))
	case kept != forever:
		return c.found(otherwise, "it keeps %s for %s", what, formatDuration(kept)).withRisk(risk, f.set(c.topic, "retention.ms", -1))
	case size >= 0:
		return c.found(otherwise, "it keeps only %d bytes a partition", size).withRisk(risk, f.set(c.topic, "retention.bytes", -1))
	}
	return c.ok("it keeps %s for ever", what)
}
