package scratch

import (
	"maps"
	"slices"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestEveryTopicIsRenamedAndListedForRemoval(t *testing.T) {
	tests := map[string]struct {
		answers   questions.Answers
		variables map[string]string
		names     []string
	}{
		"one input and one output": {
			questions.Answers{"role": "processor", "dedupe": "postgres"},
			map[string]string{"KAFKA_GROUP": "r", "KAFKA_TOPIC": "r", "KAFKA_OUTPUT_TOPIC": "r.out"},
			[]string{"r", "r.r.dlt", "r.r.ack", "r.out"},
		},
		"several inputs": {
			questions.Answers{"role": "processor", "topic": "orders.v2,refunds"},
			map[string]string{"KAFKA_GROUP": "r", "KAFKA_TOPIC_ORDERS_V2": "r.in1", "KAFKA_TOPIC_REFUNDS": "r.in2", "KAFKA_OUTPUT_TOPIC": "r.out"},
			[]string{"r.in1", "r.in1.r.pos", "r.in1.r.dlt", "r.in1.r.ack", "r.in2", "r.in2.r.pos", "r.in2.r.dlt", "r.in2.r.ack", "r.out"},
		},
		"a consumer with several outputs": {
			questions.Answers{"role": "consumer", "output-topic": "ledger,audit"},
			map[string]string{"KAFKA_GROUP": "r", "KAFKA_TOPIC": "r", "KAFKA_TOPIC_LEDGER": "r.out1", "KAFKA_TOPIC_AUDIT": "r.out2"},
			[]string{"r", "r.r.pos", "r.r.dlt", "r.r.ack", "r.out1", "r.out2"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spec, err := profiles.Resolve(test.answers.With(questions.Answers{"module": "example.com/payments", "semantics": "at-least-once"}))
			if err != nil {
				t.Fatal(err)
			}
			topics := Name(spec, "r")
			if got := topics.Variables(); !maps.Equal(got, test.variables) {
				t.Errorf("the variables are %v, want %v", got, test.variables)
			}
			if got := topics.Names(); !slices.Equal(got, test.names) {
				t.Errorf("the topics are %v, want %v", got, test.names)
			}
		})
	}
}
