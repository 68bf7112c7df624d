package explain

import (
	"slices"

	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/specs"
)

// describeRetention returns a sentence, after a space, if the retention is stated.
func describeRetention(r topics.Retention) string {
	if !r.Stated() {
		return ""
	}
	return " It keeps " + kept(r) + "."
}

func kept(r topics.Retention) string {
	what := "every record"
	if r.Compacts() {
		what = "each key's latest record"
	}
	switch age := r.MaxAge(); {
	case !r.Stated():
		return "what the cluster's defaults say"
	case age == 0:
		return what + " for the cluster's default time"
	case age == topics.Forever:
		return what + " for ever"
	default:
		return what + " for " + specs.FormatRetention(age)
	}
}

// changedRetention has a note for each topic whose retention changes. It is about those that
// may lose records by it, or else about the others.
func (n *notes) changedRetention(was, now specs.Spec, losing bool) {
	for _, topic := range now.Topics() {
		old, r := was.RetentionOf(topic), now.RetentionOf(topic)
		if !slices.Contains(was.Topics(), topic) || kept(old) == kept(r) || mayLose(old, r) != losing {
			continue
		}
		const change = "The topic %s is to keep %s, and not %s. topics apply does not alter an existing topic"
		switch {
		case losing:
			n.add(change+": topics check prints the command that does. Once that is run, or an operator such as Strimzi's applies the change, Kafka removes records for good, so check the topic's other readers first.", topic, kept(r), kept(old))
		case r.Stated():
			n.add(change+": topics check prints the command that does.", topic, kept(r), kept(old))
		}
	}
}

// mayLose reports whether a topic may keep less after a change. The cluster's default time may be any.
func mayLose(old, now topics.Retention) bool {
	before, after := old.MaxAge(), now.MaxAge()
	return now.Compacts() && !old.Compacts() || after != before && after != topics.Forever && (before == 0 || after < before)
}
