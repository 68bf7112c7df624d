package explain

import (
	"slices"
	"strconv"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// orderingOf returns the order that s keeps in one of its topics.
func orderingOf(s specs.Spec, topic string) specs.Ordering {
	if in, isInput := s.Input(topic); isInput {
		return in.Ordering
	}
	return s.OutputOrdering()
}

// partitionsOf returns how many partitions a topic of s has, given the setting.
func partitionsOf(s specs.Spec, topic string, setting int) int {
	if orderingOf(s, topic) == specs.OrderTotal {
		return 1
	}
	return setting
}

// changedPartitions has a note for each topic that is to have another number of partitions.
// It is about those whose order is at risk by it, or else about the others.
func (n *notes) changedPartitions(was, now specs.Spec, settings map[string]string, risky bool) {
	setting, err := strconv.Atoi(settings[specs.KeyPartitions])
	if err != nil {
		return
	}
	for _, topic := range now.Topics() {
		old, count := partitionsOf(was, topic, setting), partitionsOf(now, topic, now.Settings.Topic.Partitions)
		ordering := orderingOf(now, topic)
		// Strimzi's operator adds partitions as soon as the project's manifests ask for them.
		keysMove := ordering != specs.OrderNone && now.Deploy == specs.DeployKubernetes
		switch {
		case !slices.Contains(was.Topics(), topic) || old == count || risky != (count < old || keysMove):
		case ordering == specs.OrderTotal:
			n.add("Total ordering needs %s to have one partition, and it has %d. Kafka cannot remove partitions, so there is no total order in it: drain it, and then create it again with one partition, or move to a new topic.", topic, old)
		case count < old:
			n.add("The topic %s is to have %d partitions, and not %d. Kafka cannot remove partitions, so the existing topic no longer matches: drain it, and then create it again, or move to a new topic.", topic, count, old)
		case keysMove:
			n.add("The topic %s is to have %d partitions, and not %d. Once an operator such as Strimzi's adds them, a key's new events go to another partition than its old ones, and can overtake them: let readers catch up first.", topic, count, old)
		default:
			n.add("The topic %s is to have %d partitions, and not %d. topics apply does not alter an existing topic. If you add them, keys move: let readers catch up first.", topic, count, old)
		}
	}
}

// spreadKeys says that an order which is promised from now on does not hold for the records
// that were sent without regard to their keys.
func (n *notes) spreadKeys(was, now specs.Spec) {
	if !specs.IgnoresKeys(was.Partitioner) || specs.IgnoresKeys(now.Partitioner) || !now.Consumes() {
		return
	}
	for _, in := range now.Inputs {
		if old, stays := was.Input(in.Topic); stays && was.Produces() && old.Ordering == specs.OrderNone && in.Ordering == specs.OrderKey {
			n.add("The partitioner was %s, so each key's unread events are spread over the partitions of %s, and are not handled in order: drain them first.", was.Partitioner, in.Topic)
		}
	}
}

// PartitionAdvisories is Advisories for the topics that are to have more partitions.
func PartitionAdvisories(s specs.Spec, before questions.Answers, settings map[string]string) []string {
	var n notes
	n.changedPartitions(specs.Restore(before), s, settings, false)
	return n
}
