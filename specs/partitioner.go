package specs

import "github.com/kgen/kgen/questions"

// The values of --partitioner.
const (
	PartitionByKey      = "key"
	PartitionRoundRobin = "round-robin"
	PartitionRandom     = "random"
	PartitionCustom     = "custom"
)

// KeyPartitioner is the key of --partitioner.
const KeyPartitioner = "partitioner"

var partitionerQuestion = question{
	Question: questions.Question{
		Key:     KeyPartitioner,
		Usage:   "how events are spread over the partitions",
		Prompt:  "How are events spread over the partitions?",
		Help:    "Kafka keeps order only within a partition, so a key's events stay in order only if they all go to the same one. round-robin and random ignore keys, and are offered only where no order depends on that.",
		Default: PartitionByKey,
		Choices: []questions.Choice{
			{Value: PartitionByKey, Summary: "by a hash of the key, so one key stays together"},
			{Value: PartitionRoundRobin, Summary: "to each in turn, whatever the key"},
			{Value: PartitionRandom, Summary: "at random, whatever the key"},
			{Value: PartitionCustom, Summary: "by a function that you write"},
		},
		Needs: Condition{KeyRole: sendingRoles},
		Also:  consumerSends,
	},
	store:  func(s *Spec, value string) { s.Partitioner = value },
	reword: rewordPartitioner,
}

func rewordPartitioner(q *questions.Question, s *Spec) {
	if s.Processes() {
		q.Prompt = "How are the results spread over the partitions?"
	}
}

// KeyKeyHash is the key of --key-hash.
const KeyKeyHash = "key-hash"

var keyHashQuestion = question{
	Question: questions.Question{
		Key:     KeyKeyHash,
		Usage:   "hash that maps a key to a partition",
		Prompt:  "Which hash maps a key to a partition?",
		Help:    "Kafka's clients differ in this. If other programs send to the topic, choose the hash that they use, or one key's events land in two partitions and lose their order.",
		Default: "murmur2",
		Pinned:  true,
		Choices: []questions.Choice{
			{Value: "murmur2", Summary: "as the Java client does"},
			{Value: "crc32", Summary: "as librdkafka and the clients built on it do"},
			{Value: "fnv1a", Summary: "as sarama does"},
		},
		Needs: Condition{KeyRole: sendingRoles, KeyPartitioner: {PartitionByKey}},
		Also:  func(a questions.Answers) bool { return consumerSends(a) && a[KeyPartitioner] == PartitionByKey },
	},
	store: func(s *Spec, value string) { s.KeyHash = value },
}

// IgnoresKeys reports whether a partitioner spreads one key's events over all partitions.
func IgnoresKeys(partitioner string) bool {
	return partitioner == PartitionRoundRobin || partitioner == PartitionRandom
}

func checkPartitioner(s *Spec) *Refusal {
	if s.Given[KeyKeyHash] != "" && s.Partitioner != PartitionByKey {
		return Refuse(questions.Answers{KeyKeyHash: ""},
			"only %s hashes keys, so %s would have no effect with %s", questions.FlagWith(KeyPartitioner, PartitionByKey), questions.Flag(KeyKeyHash), s.Partitioner)
	}
	byKey := questions.Answers{KeyPartitioner: PartitionByKey}
	switch {
	case !IgnoresKeys(s.Partitioner) || s.Ordering == OrderTotal:
		return nil
	case s.Versioned():
		return Refuse(byKey,
			"%s spreads one key's events over all partitions, and versioned events need each key in one", questions.FlagWith(KeyPartitioner, s.Partitioner))
	case s.Ordering != OrderNone:
		return Refuse(byKey,
			"%s spreads one key's events over all partitions, and %s keeps them in order only within one; it goes with %s",
			questions.FlagWith(KeyPartitioner, s.Partitioner), questions.FlagWith(KeyOrdering, string(s.Ordering)), questions.FlagWith(KeyOrdering, string(OrderNone)))
	}
	return nil
}
