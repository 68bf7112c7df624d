package profiles_test

import (
	"strings"
	"testing"
)

const lettersIn = "semantics=at-least-once dead-letter-topic="

func TestPatternNamesEachInputsDeadLetterTopic(t *testing.T) {
	s := resolve(t, lettersIn+"dlq.{group}.{topic} topic=a,b")
	if got := s.Inputs[1].DeadLetterTopic; got != "dlq.orders.b" || !strings.Contains(strings.Join(s.Guarantee.Promises, " "), "`dlq.orders.TOPIC`") {
		t.Errorf("the topic is %s, and the promises are %q", got, s.Guarantee.Promises)
	}
}

func TestPatternThatCannotWorkIsRefused(t *testing.T) {
	checkRefusals(t, []refusalCase{
		{"semantics=at-most-once dead-letter-topic={topic}.dlq", "has no dead letters", "dead-letter-topic="},
		{lettersIn + "{topic}.dlq role=producer", "a producer reads none", "dead-letter-topic="},
		{lettersIn + "{topic}." + strings.Repeat("d", 243), "would have 250 characters", "dead-letter-topic="},
		{lettersIn + "{topic}.dlq role=processor output-topic=orders_dlq", "collides with the dead-letter topic", "output-topic=orders.results"},
	})
}
