package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/wizard"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new [DIR]",
		Short: "Generate a service",
		Long: `Generate a service in DIR, which is ./NAME by default. With --layout package,
generate a package for the module around DIR, which is then internal/NAME.

If a required answer is missing, it asks on a terminal for what the flags left
open. Without a terminal it never asks.`,
		Example: `  kgen new
  kgen new --module example.com/orders --semantics at-least-once
  kgen new internal/orders --layout package --semantics at-least-once
  kgen new . --answers kgen.yaml
  kgen new --asyncapi asyncapi.yaml --param env=prod`,
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
	}
	flags, document := addAnswerFlags(cmd), addDocumentFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "list the files, and write nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return runNew(cmd, args, flags, document, *dryRun)
	}
	return cmd
}

func runNew(cmd *cobra.Command, args []string, flags *answerFlags, document *documentFlags, dryRun bool) error {
	origin, given, err := flags.read()
	if err != nil {
		return err
	}
	imported, err := document.read(given)
	if err != nil {
		return err
	}
	answers := imported.Answers
	team, err := flags.team(origin)
	if err != nil {
		return err
	}
	var guide *wizard.Wizard
	if isIncomplete(team.Catalog, dirOr(args, ""), answers) && !wantsJSON(cmd) && wizard.IsTerminal(os.Stdin, os.Stdout) {
		guide = wizard.New(team.Catalog, os.Stdin, os.Stdout)
	}
	spec, dir, err := decide(team.Catalog, guide, dirOr(args, ""), answers)
	if err != nil {
		return err
	}
	if spec, err = generator.InModule(dir, spec); err != nil {
		return err
	}
	typed, schemas := withoutImported(spec.Given, given, imported), load.Source{Fresh: true, New: imported.Files, From: flags.schemaFolders(origin, dir)}
	if spec, err = generator.LoadSchemas(team.Catalog, spec, dir, schemas); err != nil {
		return imported.Locate(err)
	}
	origin.Profiles = team.RecordIn(dir)
	files, err := generator.RenderFrom(spec, origin)
	if err == nil && team.NeedsCopyIn(dir) {
		files, err = files.WithProfiles(team)
	}
	if err != nil {
		return err
	}
	plan, err := generator.NewPlan(spec, dir, files)
	if err != nil {
		return err
	}
	if guide != nil {
		if err := guide.Confirm(spec, plan.Dir, dryRun); err != nil {
			return err
		}
	}
	if !dryRun {
		ctx, stop := interruptible(cmd)
		defer stop()
		if err := plan.Write(ctx); err != nil {
			return err
		}
	}
	project := report.NewProject(spec, typed, team.Dir, plan, dryRun, document.words()...)
	project.Asked = guide != nil
	project.Notes = append(project.Notes, pinNotes(spec, team)...)
	return show(cmd, project)
}

// pinNotes say what the project has pinned, and what it could not.
func pinNotes(spec specs.Spec, team generator.Team) (notes []string) {
	if team.Commit != "" {
		notes = append(notes, fmt.Sprintf("The profiles are pinned at commit %.12s of %s.", team.Commit, team.Dir))
	}
	build := generator.ThisBuild()
	if spec.KgenSource != "" && !spec.IsPackage() && (build.Modified || build.Revision+build.Module == "") {
		notes = append(notes, "This kgen was not built from a clean commit, so CI cannot build the same one. Before you push, run sh scripts/kgen.sh regen --accept-build.")
	}
	return notes
}

func isIncomplete(catalog *profiles.Catalog, dir string, answers questions.Answers) bool {
	_, _, err := decide(catalog, nil, dir, answers)
	return len(specs.Missing(err)) > 0
}

// decide returns the spec and its folder, with the wizard's help if guide is not nil.
// Dir is empty if none was named.
func decide(catalog *profiles.Catalog, guide *wizard.Wizard, dir string, answers questions.Answers) (spec specs.Spec, _ string, err error) {
	resolve := catalog.Resolve
	if guide != nil {
		resolve = guide.Ask
		if dir, answers, err = guide.AskPlace(dir, answers); err != nil {
			return spec, "", err
		}
	}
	if dir, answers, err = generator.PlaceNew(dir, answers); err == nil {
		spec, err = resolve(answers)
	}
	return spec, cmp.Or(dir, spec.Name), err
}
