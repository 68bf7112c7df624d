package audit

import "time"

// IDs needs a topic to delete a record before the store forgets its id.
type IDs struct {
	Topic     string
	Retention time.Duration
}

func (n IDs) gather(g *gathering) { g.topic(n.Topic) }

func (n IDs) judge(f Facts) []Finding {
	c := check{"retention-ids", n.Topic}
	kept, err := f.Topics[n.Topic].Configs.retention()
	switch {
	case err != nil:
		return []Finding{c.unknown("its retention", err)}
	case kept > n.Retention:
		const tenYears = 87600 * time.Hour
		return []Finding{c.found(Warning, "it keeps records for %s, and ids are kept for %s", formatDuration(kept), formatDuration(n.Retention)).withRisk(
			"An event that is read again after its id has expired takes effect twice.",
			"kgen regen --set dedupe.retention="+(2*min(kept, tenYears/2)).String())}
	}
	return []Finding{c.ok("it keeps records for %s, and their ids are kept for %s", formatDuration(kept), formatDuration(n.Retention))}
}
