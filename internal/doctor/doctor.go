// Package doctor audits a live cluster against a spec, by the rules that a
// generated service applies to itself. It audits a project's schema registry too.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/specs"
)

// Deployment is where a service runs.
type Deployment struct {
	Brokers []string `json:"brokers"`
	// Inputs and Outputs are the names in Kafka of the spec's topics, in its order.
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs,omitempty"`
	// Topic and OutputTopic are the first of each. Examine sets them.
	Topic       string `json:"topic"`
	OutputTopic string `json:"output_topic,omitempty"`
	Group       string `json:"group,omitempty"`
}

// Patient is what is audited.
type Patient struct {
	Spec specs.Spec
	// Generated is set if Spec is a project's. Otherwise its names are made up,
	// and there are no topics of kgen's own to look for.
	Generated bool
	Deployment
}

// Examine audits the patient. What its Deployment leaves empty is filled in as
// the service would: from the environment, and then from a project's answers.
func Examine(ctx context.Context, p *Patient) (audit.Report, error) {
	r := &env.Reader{Prefix: p.Spec.EnvPrefix}
	missing := p.locate(r)
	cfg := client.Config{Brokers: p.Brokers, Security: client.Security(r), Name: "kgen-doctor", EnvPrefix: p.Spec.EnvPrefix, Log: slog.New(slog.DiscardHandler)}
	var registry service.Config
	hasRegistry := p.Generated && p.Spec.UsesRegistry()
	if hasRegistry {
		registry = registrySettings(r)
	}
	if err := errors.Join(r.Err(), missing); err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Run(ctx, cfg, p.needs()...)
	if err != nil || !hasRegistry {
		return report, err
	}
	return report.Add(p.auditRegistry(ctx, registry)...), ctx.Err()
}

// locate fills in the deployment, and returns what is still missing.
func (p *Patient) locate(r *env.Reader) error {
	var inputsErr, outputsErr error
	p.Inputs, inputsErr = p.names(r, p.Inputs, p.Spec.InputTopics(), "--topic", "KAFKA_TOPIC")
	p.Outputs, outputsErr = p.names(r, p.Outputs, p.Spec.Outputs, "--output-topic", "KAFKA_OUTPUT_TOPIC")
	p.Topic, p.OutputTopic = first(p.Inputs), first(p.Outputs)
	var group string
	if p.Generated {
		group = p.Spec.Group
	}
	if p.Spec.Consumes() {
		env.Var(r, &group, "KAFKA_GROUP", env.Text)
	}
	p.Group = cmp.Or(p.Group, group)
	if len(p.Brokers) == 0 {
		env.Var(r, &p.Brokers, "KAFKA_BROKERS", client.ParseBrokers)
	}

	var errs []error
	if len(p.Brokers) == 0 && r.Err() == nil {
		errs = append(errs, fmt.Errorf("which cluster? Give --brokers HOST:PORT, or set %s", p.Spec.Var("KAFKA_BROKERS")))
	}
	if len(p.Inputs) == 0 {
		errs = append(errs, errors.New("which topic? Give --topic NAME"))
	}
	if p.Spec.Processes() && len(p.Outputs) == 0 {
		errs = append(errs, errors.New("a processor writes a second topic: give --output-topic NAME"))
	}
	return errors.Join(append(errs, inputsErr, outputsErr)...)
}

// names returns the names in Kafka of the declared inputs, or of the outputs: those
// that a flag gave, or else those that the service would use.
func (p *Patient) names(r *env.Reader, given, declared []string, flag, single string) ([]string, error) {
	switch {
	case len(given) > 0 && len(given) != len(declared):
		return given, fmt.Errorf("%s names %d topics, and the project has %d there: name them all, in the order of kgen.yaml, or leave the flag out", flag, len(given), len(declared))
	case len(given) > 0:
		return given, nil
	case len(declared) > 1 && r.IsSet(single):
		r.Reject(single, fmt.Errorf("the service has several such topics: unset it, and rename each with its own variable, such as %s", p.Spec.Var(specs.TopicVariable(declared[0]))))
	}
	var names []string
	for _, topic := range declared {
		name := ""
		if p.Generated {
			name = topic
		}
		if len(declared) == 1 {
			env.Var(r, &name, single, env.Text)
		}
		if p.Spec.SeveralTopics() {
			env.Var(r, &name, specs.TopicVariable(topic), env.Text)
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

func first(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[0]
}
