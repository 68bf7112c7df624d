// Command pin rewrites templates/modules: the go.mod and go.sum of each kind of
// project, tidied, at the versions that this module tests the engine with, and what
// each codec and each kind of tracing adds to them. Run it from the repository's root.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

const module = "example.com/pinned"

var moduleLine = regexp.MustCompile(`(?m)^module .*$`)

func main() {
	if err := errors.Join(pinSets(), pinAdditions()); err != nil {
		log.Fatal(err)
	}
}

func pinSets() error {
	for _, database := range []string{"none", "postgres", "mysql", "sqlite"} {
		for _, dedupe := range []string{"none", "redis"} {
			spec, set, err := tidied(questions.Answers{"outbox": database, "dedupe": dedupe})
			if err != nil {
				return err
			}
			set.Mod = moduleLine.ReplaceAllLiteral(set.Mod, []byte("module {{.Module}}"))
			if err := write(templates.ModuleSet(spec), ".mod.tmpl", set); err != nil {
				return err
			}
		}
	}
	return nil
}

func pinAdditions() error {
	_, base, err := tidied(nil)
	if err != nil {
		return err
	}
	for _, extra := range templates.Extras {
		_, with, err := tidied(questions.Answers{extra.Key: extra.Value})
		if err != nil {
			return err
		}
		addition := merge.Module{Mod: fmt.Appendf(nil, "require (\n%s)\n", newLines(base.Mod, with.Mod)), Sum: newLines(base.Sum, with.Sum)}
		if err := write("add-"+extra.Value, ".mod.txt", addition); err != nil {
			return err
		}
	}
	return nil
}

// tidied generates a project, gives it this module's requirements, and returns those that it needs.
func tidied(answers questions.Answers) (spec specs.Spec, needed merge.Module, err error) {
	dir, err := os.MkdirTemp("", "kgen-pin")
	if err != nil {
		return spec, needed, err
	}
	defer os.RemoveAll(dir)
	if spec, err = generator.Generate(context.Background(), dir, answers.With(questions.Answers{"module": module, "semantics": "at-least-once"})); err != nil {
		return spec, needed, err
	}
	ours, err := read(".")
	if err != nil {
		return spec, needed, err
	}
	mod := moduleLine.ReplaceAllLiteral(ours.Mod, []byte("module "+module))
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "go.mod"), mod, 0o644), os.WriteFile(filepath.Join(dir, "go.sum"), ours.Sum, 0o644)); err != nil {
		return spec, needed, err
	}
	tidy := exec.Command("go", "mod", "tidy")
	tidy.Dir = dir
	if out, err := tidy.CombinedOutput(); err != nil {
		return spec, needed, fmt.Errorf("go mod tidy: %w\n%s", err, out)
	}
	needed, err = read(dir)
	return spec, needed, err
}

// newLines returns the lines of text that base lacks.
func newLines(base, text []byte) (added []byte) {
	have := map[string]bool{}
	for line := range bytes.Lines(base) {
		have[string(line)] = true
	}
	for line := range bytes.Lines(text) {
		if !have[string(line)] {
			added = append(added, line...)
		}
	}
	return added
}

func read(dir string) (merge.Module, error) {
	mod, modErr := os.ReadFile(filepath.Join(dir, "go.mod"))
	sum, sumErr := os.ReadFile(filepath.Join(dir, "go.sum"))
	return merge.Module{Mod: mod, Sum: sum}, errors.Join(modErr, sumErr)
}

func write(name, modSuffix string, m merge.Module) error {
	name = filepath.Join("templates", "modules", name)
	return errors.Join(os.WriteFile(name+modSuffix, m.Mod, 0o644), os.WriteFile(name+".sum", m.Sum, 0o644))
}
