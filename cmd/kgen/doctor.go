package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/doctor"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

var (
	// deploymentAnswers may differ from a project's, as its variables may.
	deploymentAnswers = []string{"topic", "output-topic", "group"}
	// auditedAnswers are the others that change what a cluster must provide.
	auditedAnswers = []string{"semantics", "profile", "role", "ordering", "dedupe", "dedupe-by", "delay", "compression"}
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [DIR]",
		Short: "Audit a live cluster and its topics against a guarantee",
		Long: `Audit a live cluster and its topics against a guarantee. It changes nothing.

It audits for the project in DIR, or in the current folder. With --semantics or
--profile, it audits any topic instead. It reads the variables that a service
does: KAFKA_BROKERS, KAFKA_TOPIC*, KAFKA_GROUP, KAFKA_TLS* and KAFKA_SASL_*.
If the project has a schema registry, it audits that too, by SCHEMA_REGISTRY_*.

The exit status is 1 if the cluster is unsafe, and 2 if it cannot be reached.`,
		Example: `  kgen doctor orders --brokers localhost:9092
  kgen doctor --brokers localhost:9092 --topic payments --semantics at-least-once`,
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
	}
	brokers := cmd.Flags().String("brokers", "", "`HOST:PORT` of one or more brokers, separated by commas (default: $KAFKA_BROKERS)")
	strict := cmd.Flags().Bool("strict", false, "exit with 1 on a warning or an unknown too")
	flags := addAnswerFlags(cmd)
	for _, q := range specs.Form().Questions() {
		cmd.Flags().Lookup(q.Key).Hidden = !slices.Contains(deploymentAnswers, q.Key) && !slices.Contains(auditedAnswers, q.Key)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, answers, err := flags.read()
		if err != nil {
			return err
		}
		patient, err := patientOf(flags, file, args, answers)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("brokers") {
			if patient.Brokers, err = client.ParseBrokers(*brokers); err != nil {
				return fmt.Errorf("--brokers: %w", err)
			}
		}
		found, err := doctor.Examine(cmd.Context(), &patient)
		if err != nil {
			return err
		}
		return showFinding(cmd, report.Diagnose(patient, found), found.Fails(*strict))
	}
	return cmd
}

func patientOf(flags *answerFlags, file questions.AnswersFile, args []string, answers questions.Answers) (p doctor.Patient, err error) {
	p.Inputs, p.Outputs, p.Group = questions.Items(answers[specs.KeyTopic]), questions.Items(answers[specs.KeyOutputTopic]), answers[specs.KeyGroup]
	if len(args) == 0 && (answers[specs.KeySemantics] != "" || answers[specs.KeyProfile] != "") {
		team, err := flags.team(file)
		if err == nil {
			p.Spec, err = team.Preview(answers)
		}
		return p, err
	}
	for _, key := range slices.Sorted(maps.Keys(answers)) {
		if !slices.Contains(deploymentAnswers, key) {
			return p, fmt.Errorf("a project is audited by its own answers, so %s cannot be given: leave it out, or give --semantics and no folder", key)
		}
	}
	if flags.cmd.Flags().Changed(profilesFlag) {
		return p, fmt.Errorf("a project is audited by the profiles that it records: leave out --profiles, and if they have moved set %s", generator.ProfilesVar)
	}
	p.Generated = true
	if p.Spec, err = generator.Load(dirOr(args, ".")); err != nil && len(args) == 0 {
		err = fmt.Errorf("%w\nTo audit a topic without a project, give --topic and --semantics", err)
	}
	return p, err
}
