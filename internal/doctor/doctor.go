// Package doctor audits a live cluster against a spec, by the rules that a
// generated service applies to itself.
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
	"github.com/kgen/kgen/specs"
)

// Deployment is where a service runs.
type Deployment struct {
	Brokers     []string `json:"brokers"`
	Topic       string   `json:"topic"`
	OutputTopic string   `json:"output_topic,omitempty"`
	Group       string   `json:"group,omitempty"`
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
	if err := errors.Join(r.Err(), missing); err != nil {
		return audit.Report{}, err
	}
	return audit.Run(ctx, cfg, p.needs()...)
}

// locate fills in the deployment, and returns what is still missing.
func (p *Patient) locate(r *env.Reader) error {
	var usual Deployment
	if p.Generated {
		usual = Deployment{Topic: p.Spec.Topic, OutputTopic: p.Spec.OutputTopic, Group: p.Spec.Group}
	}
	env.Var(r, &usual.Topic, "KAFKA_TOPIC", env.Text)
	if p.Spec.Processes() {
		env.Var(r, &usual.OutputTopic, "KAFKA_OUTPUT_TOPIC", env.Text)
	}
	if p.Spec.Consumes() {
		env.Var(r, &usual.Group, "KAFKA_GROUP", env.Text)
	}
	if len(p.Brokers) == 0 {
		env.Var(r, &p.Brokers, "KAFKA_BROKERS", client.ParseBrokers)
	}
	p.Topic, p.OutputTopic, p.Group = cmp.Or(p.Topic, usual.Topic), cmp.Or(p.OutputTopic, usual.OutputTopic), cmp.Or(p.Group, usual.Group)

	var errs []error
	if len(p.Brokers) == 0 && r.Err() == nil {
		errs = append(errs, fmt.Errorf("which cluster? Give --brokers HOST:PORT, or set %s", p.Spec.Var("KAFKA_BROKERS")))
	}
	if p.Topic == "" {
		errs = append(errs, errors.New("which topic? Give --topic NAME"))
	}
	if p.Spec.Processes() && p.OutputTopic == "" {
		errs = append(errs, errors.New("a processor writes a second topic: give --output-topic NAME"))
	}
	return errors.Join(errs...)
}
