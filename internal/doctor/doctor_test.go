package doctor_test

import (
	"slices"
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
		true:  {"", "__consumer_offsets", "__transaction_state", "flag", "flag.project.dlt", "flag.project.pos", "variable"},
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
