package specs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// KeyTopic is the key of --topic.
const KeyTopic = "topic"

var topicQuestion = question{
	Question: questions.Question{
		Key:     KeyTopic,
		Usage:   "`topic` that the service sends to or reads (default: the name)",
		Prompt:  "Topic",
		Help:    "The name of the log in Kafka that holds the events. It need not exist yet.",
		Pinned:  true,
		Parse:   parseTopic,
		Implied: func(earlier questions.Answers) string { return earlier[KeyName] },
	},
	store: func(s *Spec, value string) { s.Topic = value },
}

// KeyOutputTopic is the key of --output-topic.
const KeyOutputTopic = "output-topic"

var outputTopicQuestion = question{
	Question: questions.Question{
		Key:     KeyOutputTopic,
		Usage:   "`topic` that a processor writes (default: NAME.out)",
		Prompt:  "Topic for the results",
		Help:    "The handler's outputs go here. It must differ from the topic that is read.",
		Pinned:  true,
		Parse:   parseTopic,
		Needs:   Condition{KeyRole: {string(RoleProcessor)}},
		Implied: func(earlier questions.Answers) string { return earlier[KeyName] + ".out" },
	},
	store: func(s *Spec, _ string) { s.OutputTopic = s.Resolved[KeyOutputTopic] },
}

// KeyGroup is the key of --group.
const KeyGroup = "group"

var groupQuestion = question{
	Question: questions.Question{
		Key:     KeyGroup,
		Usage:   "consumer `group` (default: the name)",
		Prompt:  "Consumer group",
		Help:    "Kafka remembers under this name how far the service has read. Instances with the same group share the work.",
		Pinned:  true,
		Parse:   parseGroup,
		Needs:   Condition{KeyRole: consumingRoles},
		Implied: func(earlier questions.Answers) string { return earlier[KeyName] },
	},
	store: func(s *Spec, _ string) { s.Group = s.Resolved[KeyGroup] },
}

const maxTopicLen = 249 // Kafka's limit

var topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func parseTopic(value string) (string, error) {
	if problem := topicProblem(value); problem != "" {
		return "", fmt.Errorf("%s cannot be a topic: %s", spelling.Quote(value), problem)
	}
	return value, nil
}

// parseGroup is stricter than Kafka, because the group is a part of the
// dead-letter topic's name.
func parseGroup(value string) (string, error) {
	if problem := topicProblem(value); problem != "" {
		return "", fmt.Errorf("%s cannot be a group: %s", spelling.Quote(value), problem)
	}
	return value, nil
}

func topicProblem(name string) string {
	switch {
	case len(name) > maxTopicLen:
		return fmt.Sprintf("use at most %d characters", maxTopicLen)
	case !topicPattern.MatchString(name):
		return "use only a-z, A-Z, 0-9, '.', '_' and '-'"
	case name == "." || name == "..":
		return "Kafka refuses it; use a name with a letter in it"
	case strings.HasPrefix(name, "__"):
		return "names that start with __ are Kafka's own; start with a letter"
	}
	return ""
}

// nameOwnTopics names the topics that the service keeps for itself.
func nameOwnTopics(s *Spec) {
	if s.DeadLetters() {
		s.DeadLetterTopic = s.Topic + "." + s.Group + ".dlt"
	}
	if s.Consumes() && !s.HasStore() {
		s.PositionsTopic = s.Topic + "." + s.Group + ".pos"
	}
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
		return Refuse(questions.Answers{key: longer[:max(len(longer)-excess, maxNameLen)]},
			"%s, would have %d characters, and Kafka allows %d", what, len(derived), maxTopicLen)
	}
	if !s.Processes() {
		return nil
	}
	other := questions.Answers{KeyOutputTopic: s.Name + ".results"}
	if s.OutputTopic == other[KeyOutputTopic] {
		other[KeyOutputTopic] = s.Name + ".out"
	}
	// Kafka refuses a topic whose name differs from another's only by . and _.
	switch output := strings.ReplaceAll(s.OutputTopic, ".", "_"); output {
	case strings.ReplaceAll(s.Topic, ".", "_"):
		return Refuse(other, "the output topic %s collides with the topic that the processor reads", s.OutputTopic)
	case strings.ReplaceAll(s.DeadLetterTopic, ".", "_"):
		return Refuse(other, "the output topic %s collides with the dead-letter topic", s.OutputTopic)
	case strings.ReplaceAll(s.PositionsTopic, ".", "_"):
		return Refuse(other, "the output topic %s collides with the topic of the service's positions", s.OutputTopic)
	}
	return nil
}

func checkDurability(s *Spec) *Refusal {
	topic := s.Settings.Topic
	switch {
	case s.Semantics == AtMostOnce:
		return nil
	case topic.ReplicationFactor < 3:
		return Refuse(questions.Answers{keyReplicationFactor: "3"},
			"%s promises no loss, and with fewer than 3 replicas one failed broker either loses records or stops writes", s.Semantics)
	case topic.MinInsyncReplicas < 2:
		return Refuse(questions.Answers{keyMinInsyncReplicas: "2"},
			"%s promises no loss, and with fewer than 2 in-sync replicas an acknowledged record may be on one disk only", s.Semantics)
	case topic.MinInsyncReplicas >= topic.ReplicationFactor:
		return Refuse(questions.Answers{keyMinInsyncReplicas: strconv.Itoa(topic.ReplicationFactor - 1)},
			"%s must be below %s, or one broker's restart stops all writes", keyMinInsyncReplicas, keyReplicationFactor)
	case topic.UncleanLeaderElection:
		return Refuse(questions.Answers{keyUncleanElection: "false"},
			"%s promises no loss, and an unclean election discards acknowledged records", s.Semantics)
	}
	return nil
}

func checkReplicas(s *Spec) *Refusal {
	topic := s.Settings.Topic
	if topic.MinInsyncReplicas <= topic.ReplicationFactor {
		return nil
	}
	return Refuse(questions.Answers{keyMinInsyncReplicas: strconv.Itoa(topic.ReplicationFactor)},
		"%s is %d, above %s, so no write could succeed", keyMinInsyncReplicas, topic.MinInsyncReplicas, keyReplicationFactor)
}
