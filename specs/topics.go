package specs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// KeyTopic is the key of --topic.
const KeyTopic = "topic"

var topicQuestion = question{
	Question: questions.Question{
		Key:      KeyTopic,
		Usage:    "`topic` that the service sends to or reads; repeat it for several (default: the name)",
		Prompt:   "Topic, or several with commas",
		Help:     "The name of the log in Kafka that holds the events. It need not exist yet. For several, put commas between them, as in orders, refunds.",
		List:     true,
		MaxItems: maxTopics,
		Section:  "inputs",
		PerTopic: inputQuestions,
		Pinned:   true,
		Parse:    parseTopic,
		Implied:  func(earlier questions.Answers) string { return earlier[KeyName] },
	},
}

// KeyOutputTopic is the key of --output-topic.
const KeyOutputTopic = "output-topic"

var outputTopicQuestion = question{
	Question: questions.Question{
		Key:      KeyOutputTopic,
		Usage:    "`topic` that a processor or a consumer writes; repeat it for several (default for a processor: NAME.out)",
		Prompt:   "Topic for the results, or several",
		Help:     "The handler's outputs go here. It must differ from the topic that is read. For several, put commas between them: an output goes to the first, unless it names another.",
		List:     true,
		MaxItems: maxTopics,
		Section:  "outputs",
		PerTopic: outputQuestions,
		Pinned:   true,
		Parse:    parseTopic,
		Needs:    Condition{KeyRole: {string(RoleProcessor)}},
		Also:     consumerSends,
		Implied: func(earlier questions.Answers) string {
			if Role(earlier[KeyRole]) != RoleProcessor {
				return ""
			}
			return earlier[KeyName] + ".out"
		},
	},
	reword: rewordOutputTopic,
	store: func(s *Spec, _ string) {
		s.Outputs = questions.Items(s.Resolved[KeyOutputTopic])
		s.OutputTopic, _, _ = strings.Cut(s.Resolved[KeyOutputTopic], ",")
	},
}

func rewordOutputTopic(q *questions.Question, s *Spec) {
	if !s.Processes() {
		q.Prompt = "Topics that it also sends to"
		q.Help = "A consumer can send events of its own, from its Run. List their topics with commas between them, or leave this empty."
	}
}

// consumerSends reports whether the answers are those of a consumer with outputs.
func consumerSends(a questions.Answers) bool {
	return Role(a[KeyRole]) == RoleConsumer && a[KeyOutputTopic] != ""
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

const (
	maxTopicLen = 249 // Kafka's limit
	maxTopics   = 32  // of inputs, and of outputs; each input has a Kafka client of its own
)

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

// TopicVariable returns the variable that gives a topic its name in Kafka, in a
// service with several: KAFKA_TOPIC_ORDERS_V2 for orders.v2.
func TopicVariable(topic string) string {
	return "KAFKA_TOPIC_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(topic))
}

func checkTopicLengths(s *Spec) *Refusal {
	for i := range s.Inputs {
		in := &s.Inputs[i]
		longest := slices.MaxFunc([][2]string{
			{in.DeadLetterTopic, "the dead-letter topic, " + s.DeadLetterPattern.Topic("TOPIC", "GROUP")},
			{in.ReceiptsTopic, "the topic of receipts, TOPIC.GROUP.ack"},
			{in.PositionsTopic, "the topic of positions, TOPIC.GROUP.pos"},
			{in.RetryTopic, "the retry topic, TOPIC.GROUP.retry"},
		}, func(a, b [2]string) int { return len(a[0]) - len(b[0]) })
		derived, what := longest[0], longest[1]
		excess := len(derived) - maxTopicLen
		if excess <= 0 {
			continue
		}
		shorten := func(name string) string { return name[:max(len(name)-excess, maxNameLen)] }
		instead := questions.Answers{}
		if topics := s.InputTopics(); derived == in.DeadLetterTopic && len(derived) > len(in.ReceiptsTopic) {
			instead[KeyDeadLetterTopic] = ""
		} else if len(s.Group) > len(topics[i]) {
			instead[KeyGroup] = shorten(s.Group)
		} else {
			topics[i] = shorten(topics[i])
			instead[KeyTopic] = questions.List(topics...)
		}
		return Refuse(instead, "%s, would have %d characters, and Kafka allows %d", what, len(derived), maxTopicLen)
	}
	return nil
}

// checkTopics refuses two of the service's topics that are one to Kafka, which
// refuses a name that differs from another only by . and _.
func checkTopics(s *Spec) *Refusal {
	taken := map[string]string{} // what each name is, for the refusal
	claim := func(topic, what string) (other string) {
		name := strings.ReplaceAll(topic, ".", "_")
		if other = taken[name]; other == "" && topic != "" {
			taken[name] = what
		}
		return other
	}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		read, of := "the topic that the "+string(s.Role)+" reads", ""
		if len(s.Inputs) > 1 {
			read, of = "the topic "+in.Topic, " for "+in.Topic
		}
		for _, own := range [][2]string{
			{in.Topic, read}, {in.DeadLetterTopic, "the dead-letter topic" + of}, {in.PositionsTopic, "the topic of the service's positions" + of},
			{in.RetryTopic, "the retry topic" + of}, {in.ReceiptsTopic, "the topic of receipts for dead letters" + of},
		} {
			if other := claim(own[0], own[1]); other != "" {
				return Refuse(nil, "%s collides with %s, as Kafka takes . and _ in a name for the same: leave one out, or rename it", own[1], other)
			}
		}
	}
	for i, output := range s.Outputs {
		if other := claim(output, "the output topic "+output); other != "" {
			outputs := slices.Clone(s.Outputs)
			if outputs[i] = s.Name + ".results"; output == outputs[i] {
				outputs[i] = s.Name + ".out"
			}
			return Refuse(questions.Answers{KeyOutputTopic: questions.List(outputs...)}, "the output topic %s collides with %s", output, other)
		}
	}
	return nil
}

// checkTopicNames refuses two topics that would share a variable or a constant.
func checkTopicNames(s *Spec) *Refusal {
	if !s.SeveralTopics() {
		return nil
	}
	owners := map[string]string{}
	for _, topic := range s.Topics() {
		for _, name := range []string{"the variable " + s.Var(TopicVariable(topic)), "the Go constant Topic" + GoName(topic)} {
			if owners[name] = cmp.Or(owners[name], topic); owners[name] != topic {
				return Refuse(nil, "the topics %s and %s would share %s: give one of them another name here, and its real name in its variable", owners[name], topic, name)
			}
		}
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
