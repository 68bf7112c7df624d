package consumer

import "cmp"

// TopicPartition names one partition of one topic.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Position is a place in a partition.
type Position struct {
	Topic     string
	Partition int32
	Offset    int64
}

// TopicPartition returns the partition that p is in.
func (p Position) TopicPartition() TopicPartition { return TopicPartition{p.Topic, p.Partition} }

func (tp TopicPartition) compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}

// byTopic returns partitions in the form that the client takes.
func byTopic(partitions []TopicPartition) map[string][]int32 {
	topics := make(map[string][]int32)
	for _, tp := range partitions {
		topics[tp.Topic] = append(topics[tp.Topic], tp.Partition)
	}
	return topics
}

// flatten undoes byTopic.
func flatten(topics map[string][]int32) (partitions []TopicPartition) {
	for topic, numbers := range topics {
		for _, number := range numbers {
			partitions = append(partitions, TopicPartition{topic, number})
		}
	}
	return partitions
}
