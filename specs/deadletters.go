package specs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// KeyDeadLetterTopic is the key of --dead-letter-topic.
const KeyDeadLetterTopic = "dead-letter-topic"

var deadLetterTopicQuestion = question{
	Question: questions.Question{
		Key:      KeyDeadLetterTopic,
		Usage:    "`pattern` for the name of each input's dead-letter topic, with {topic} and usually {group}",
		Prompt:   "Name of the dead-letter topic, with {topic}",
		Help:     "A record that cannot be handled is kept in this topic. {topic} stands for the input, and {group} for the consumer group, as in {topic}.{group}.dlq.",
		Default:  string(deadletter.DefaultPattern),
		Examples: []string{"{topic}.dlq", "dlq.{group}.{topic}"},
		Parse:    parseDeadLetterPattern,
		Needs:    Condition{KeyRole: consumingRoles, KeySemantics: {string(AtLeastOnce), string(ExactlyOnce)}},
		Since:    questions.RetriesVersion,
	},
	store: func(s *Spec, value string) { s.DeadLetterPattern = deadletter.Pattern(value) },
}

func parseDeadLetterPattern(value string) (string, error) {
	example := deadletter.Pattern(value).Topic("topic", "group")
	switch {
	case !strings.Contains(value, "{topic}"):
		return "", fmt.Errorf("%s lacks {topic}: each input needs a dead-letter topic of its own, as with '{topic}.dlq'", spelling.Quote(value))
	case value == "{topic}":
		return "", errors.New("{topic} alone is the input itself: add to it, as in '{topic}.dlq'")
	case strings.ContainsAny(example, "{}$"):
		return "", fmt.Errorf("%s may have only {topic} and {group} in braces, without a $", spelling.Quote(value))
	}
	if cure := topicProblem(example); cure != "" {
		return "", fmt.Errorf("%s does not give a topic's name: %s", spelling.Quote(value), cure)
	}
	return value, nil
}

// OwnDeadLetterPattern returns the pattern of the dead-letter topics' names, unless it is the default.
func (s Spec) OwnDeadLetterPattern() string { return s.Resolved[KeyDeadLetterTopic] }

func checkDeadLetterTopic(s *Spec) *Refusal {
	if s.DeadLetters() || s.Given[KeyDeadLetterTopic] == "" {
		return nil
	}
	return Refuse(questions.Answers{KeyDeadLetterTopic: ""}, "at-most-once skips a record that fails, so it has no dead letters")
}
