// Command pin rewrites templates/modules: the go.mod and go.sum of each kind of
// project, tidied, at the versions that this module tests the engine with. Run
// it from the repository's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

const module = "example.com/pinned"

var moduleLine = regexp.MustCompile(`(?m)^module .*$`)

func main() {
	for _, database := range []string{"none", "postgres", "mysql", "sqlite"} {
		for _, dedupe := range []string{"none", "redis"} {
			if err := pin(questions.Answers{"module": module, "semantics": "at-least-once", "outbox": database, "dedupe": dedupe}); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func pin(answers questions.Answers) error {
	dir, err := os.MkdirTemp("", "kgen-pin")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spec, err := generator.Generate(context.Background(), dir, answers)
	if err != nil {
		return err
	}
	mod, sum := filepath.Join(dir, "go.mod"), filepath.Join(dir, "go.sum")
	if err := errors.Join(copyAs(module, "go.mod", mod), copyAs(module, "go.sum", sum)); err != nil {
		return err
	}
	tidy := exec.Command("go", "mod", "tidy")
	tidy.Dir = dir
	if out, err := tidy.CombinedOutput(); err != nil {
		return fmt.Errorf("go mod tidy: %w\n%s", err, out)
	}
	set := filepath.Join("templates", "modules", templates.ModuleSet(spec))
	return errors.Join(copyAs("{{.Module}}", mod, set+".mod.tmpl"), copyAs("", sum, set+".sum"))
}

// copyAs copies a file, renaming the module if the file declares one.
func copyAs(module, from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, moduleLine.ReplaceAllLiteral(text, []byte("module "+module)), 0o644)
}
