package doctor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/doctor"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestNamesComeFromFlagsThenPrefixedVariablesThenTheProject(t *testing.T) {
	b := brokertest.Start(t, kfake.SeedTopics(1, "flag", "variable"))
	spec, err := profiles.Builtin().Preview(questions.Answers{"profile": "exactly-once-kafka", "group": "project"})
	if err != nil {
		t.Fatal(err)
	}
	spec.EnvPrefix = "ORDERS_"
	t.Setenv("ORDERS_KAFKA_BROKERS", b.ListenAddrs()[0])
	t.Setenv("ORDERS_KAFKA_TOPIC", "overridden")
	t.Setenv("ORDERS_KAFKA_OUTPUT_TOPIC", "variable")
	t.Setenv("KAFKA_GROUP", "another-package")

	for generated, want := range map[bool][]string{
		true:  {"", "__consumer_offsets", "__transaction_state", "flag", "flag.project.ack", "flag.project.dlt", "flag.project.pos", "variable"},
		false: {"", "__consumer_offsets", "__transaction_state", "flag", "variable"},
	} {
		report, err := doctor.Examine(t.Context(), &doctor.Patient{Spec: spec, Generated: generated, Deployment: doctor.Deployment{Inputs: []string{"flag"}}})
		if err != nil {
			t.Fatal(err)
		}
		var topics []string
		for _, f := range report.Findings {
			topics = append(topics, f.Topic)
		}
		slices.Sort(topics)
		lagUnknown := slices.ContainsFunc(report.With(audit.Unknown), func(f audit.Finding) bool { return f.Check == "retention-lag" })
		if !slices.Equal(slices.Compact(topics), want) || lagUnknown == generated {
			t.Errorf("for a project: %t, want findings on %q:\n%s", generated, want, report.Text())
		}
	}
}

func TestEveryTopicIsAuditedByItsOwnAnswers(t *testing.T) {
	b := brokertest.Start(t, kfake.SeedTopics(6, "orders", "eu.refunds", "ledger", "audit"))
	spec, err := profiles.Builtin().Preview(questions.Answers{
		"semantics": "at-least-once", "role": "consumer", "group": "g", "topic": "orders,refunds", "output-topic": "ledger,audit",
		"ordering": "total", "orders:ordering": "key",
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("KAFKA_BROKERS", b.ListenAddrs()[0])
	t.Setenv("KAFKA_TOPIC_REFUNDS", "eu.refunds")
	report, err := doctor.Examine(t.Context(), &doctor.Patient{Spec: spec, Generated: true})
	if err != nil {
		t.Fatal(err)
	}
	for topic, needsOnePartition := range map[string]bool{"orders": false, "eu.refunds": true, "ledger": true, "audit": true, "eu.refunds.g.dlt": false, "orders.g.pos": false} {
		audited := slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.Topic == topic })
		tooMany := slices.ContainsFunc(report.With(audit.Unsafe), func(f audit.Finding) bool { return f.Topic == topic && f.Check == "partitions" })
		if !audited || tooMany != needsOnePartition {
			t.Errorf("%s: audited %t, too many partitions %t:\n%s", topic, audited, tooMany, report.Text())
		}
	}
	t.Setenv("KAFKA_TOPIC", "orders")
	if _, err := doctor.Examine(t.Context(), &doctor.Patient{Spec: spec, Generated: true}); err == nil || !strings.Contains(err.Error(), "KAFKA_TOPIC_ORDERS") {
		t.Errorf("with KAFKA_TOPIC set: %v", err)
	}
}
