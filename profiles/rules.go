package profiles

import (
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// A rule refuses a spec that cannot keep its guarantee, whichever profile it
// came from, and proposes the smallest change that satisfies the rule.
type rule func(*Spec) *Refusal

// answerRules run before a profile is selected, and settingRules after.
var (
	answerRules = []rule{
		checkExactlyOnce, checkStore, checkRoleAnswers, checkDedupeBy, checkOutbox, checkIDFrom,
		checkSpool, checkPartitioner, checkCompression, checkOnFailure, checkBalancer, checkName, checkTopics, checkEnvPrefix,
	}
	settingRules = []rule{checkAcks, checkIdempotence, checkSpoolSize, checkDurability, checkReplicas, checkTransaction}
)

func firstRefusal(s *Spec, rules []rule) *Refusal {
	for _, check := range rules {
		if refusal := check(s); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkRoleAnswers(s *Spec) *Refusal {
	for _, q := range questions {
		if s.Given[q.Key] == "" || q.appliesTo(s.Role) {
			continue
		}
		instead := Answers{q.Key: ""}
		switch {
		case q.Key == KeyOutputTopic:
			if s.Given[KeyRole] == "" && !s.HasOutbox() && !s.HasSpool() && (!s.Atomic() || !s.HasRedis()) {
				instead = Answers{KeyRole: string(RoleProcessor)}
			}
			return refuse(instead, "only a processor has an output topic, and the role is %s", s.Role)
		case q.Key == KeySpool && s.Processes():
			return refuse(instead, "a processor has no spool: while Kafka is away, its inputs wait in their topic")
		case s.Consumes():
			return refuse(instead, "%s is about sending events, and a consumer sends none", flagFor(q.Key))
		default:
			return refuse(instead, "%s is about reading a topic, and a producer reads none", flagFor(q.Key))
		}
	}
	return nil
}

func checkOnFailure(s *Spec) *Refusal {
	switch {
	case s.Semantics == AtMostOnce && s.OnFailure != Skip:
		return refuse(Answers{KeyOnFailure: string(Skip)},
			"at-most-once commits a record before its only attempt, so one that fails can only be skipped")
	case s.Semantics != AtMostOnce && s.OnFailure == Skip:
		return refuse(Answers{KeyOnFailure: string(DeadLetter)},
			"skipping a failed record loses it, and %s promises no loss", s.Semantics)
	}
	return nil
}

func checkCompression(s *Spec) *Refusal {
	if s.Given[KeyCompression] == "" || s.Role != RoleConsumer || s.DeadLetters() {
		return nil
	}
	return refuse(Answers{KeyCompression: ""}, "%s is about events and dead letters, and an at-most-once consumer sends none", flagFor(KeyCompression))
}

func checkBalancer(s *Spec) *Refusal {
	if s.Semantics != AtMostOnce || s.Balancer != BalanceManual {
		return nil
	}
	return refuse(Answers{KeyBalancer: "cooperative-sticky"},
		"outside a consumer group a broker accepts a commit however late it comes, so one could move the position back, and at-most-once promises no repeats")
}

// checkName is for a name that came from the module: a given one was checked
// when it was set.
func checkName(s *Spec) *Refusal {
	problem := nameProblem(s.Name)
	if problem == "" {
		return nil
	}
	refusal := refuse(Answers{KeyName: usableName(s.Name)},
		"missing %s: the service cannot be named %s after its module, because %s", flagFor(KeyName), spelling.Quote(s.Name), problem)
	refusal.Missing = []string{KeyName}
	return refusal
}

func checkTopics(s *Spec) *Refusal {
	derived, what := s.DeadLetterTopic, "the dead-letter topic, TOPIC.GROUP.dlt"
	if derived == "" {
		derived, what = s.PositionsTopic, "the topic of positions, TOPIC.GROUP.pos"
	}
	if excess := len(derived) - maxTopicLen; excess > 0 {
		key, longer := KeyTopic, s.Topic
		if len(s.Group) > len(s.Topic) {
			key, longer = KeyGroup, s.Group
		}
		return refuse(Answers{key: longer[:max(len(longer)-excess, maxNameLen)]},
			"%s, would have %d characters, and Kafka allows %d", what, len(derived), maxTopicLen)
	}
	if !s.Processes() {
		return nil
	}
	other := Answers{KeyOutputTopic: s.Name + ".results"}
	if s.OutputTopic == other[KeyOutputTopic] {
		other[KeyOutputTopic] = s.Name + ".out"
	}
	// Kafka refuses a topic whose name differs from another's only by . and _.
	switch output := strings.ReplaceAll(s.OutputTopic, ".", "_"); output {
	case strings.ReplaceAll(s.Topic, ".", "_"):
		return refuse(other, "the output topic %s collides with the topic that the processor reads", s.OutputTopic)
	case strings.ReplaceAll(s.DeadLetterTopic, ".", "_"):
		return refuse(other, "the output topic %s collides with the dead-letter topic", s.OutputTopic)
	case strings.ReplaceAll(s.PositionsTopic, ".", "_"):
		return refuse(other, "the output topic %s collides with the topic of the service's positions", s.OutputTopic)
	}
	return nil
}

func checkDurability(s *Spec) *Refusal {
	topic := s.Settings.Topic
	switch {
	case s.Semantics == AtMostOnce:
		return nil
	case topic.ReplicationFactor < 3:
		return refuse(Answers{keyReplicationFactor: "3"},
			"%s promises no loss, and with fewer than 3 replicas one failed broker either loses records or stops writes", s.Semantics)
	case topic.MinInsyncReplicas < 2:
		return refuse(Answers{keyMinInsyncReplicas: "2"},
			"%s promises no loss, and with fewer than 2 in-sync replicas an acknowledged record may be on one disk only", s.Semantics)
	case topic.MinInsyncReplicas >= topic.ReplicationFactor:
		return refuse(Answers{keyMinInsyncReplicas: strconv.Itoa(topic.ReplicationFactor - 1)},
			"%s must be below %s, or one broker's restart stops all writes", keyMinInsyncReplicas, keyReplicationFactor)
	case topic.UncleanLeaderElection:
		return refuse(Answers{keyUncleanElection: "false"},
			"%s promises no loss, and an unclean election discards acknowledged records", s.Semantics)
	}
	return nil
}

func checkReplicas(s *Spec) *Refusal {
	topic := s.Settings.Topic
	if topic.MinInsyncReplicas <= topic.ReplicationFactor {
		return nil
	}
	return refuse(Answers{keyMinInsyncReplicas: strconv.Itoa(topic.ReplicationFactor)},
		"%s is %d, above %s, so no write could succeed", keyMinInsyncReplicas, topic.MinInsyncReplicas, keyReplicationFactor)
}

func checkTransaction(s *Spec) *Refusal {
	least := 2 * s.Settings.Consumer.CommitInterval
	if !s.Transactional() || s.Settings.Transaction.Timeout >= least {
		return nil
	}
	return refuse(Answers{keyTransactionTimeout: formatDuration(int64(least))},
		"%s must be at least twice %s, or the broker aborts transactions before they commit", keyTransactionTimeout, keyCommitInterval)
}
