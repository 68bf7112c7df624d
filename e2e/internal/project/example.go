package project

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// TeamFolder holds an example's own code, laid out as in the project. The go command
// passes over a folder whose name begins with _.
const TeamFolder = "_team"

// generateExample does what an example's README.md says.
func (b *Builder) generateExample(ctx context.Context, p Project, dir string) error {
	answers, err := filepath.Abs(filepath.Join(p.Example, "kgen.yaml"))
	if err != nil {
		return err
	}
	// The project gets its own copy of any schemas, which a test may edit.
	if schemas := filepath.Join(p.Example, "schemas"); exists(schemas) {
		text, err := os.ReadFile(answers)
		answers = filepath.Join(dir, "kgen.yaml")
		if err := errors.Join(err, os.CopyFS(filepath.Join(dir, "schemas"), os.DirFS(schemas)), os.WriteFile(answers, text, 0o644)); err != nil {
			return err
		}
	}
	if err := run(ctx, b.dir, b.kgen, "new", dir, "--answers", answers); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(dir, "internal", "app")); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(filepath.Join(p.Example, TeamFolder)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// exampleAnswer returns a top-level answer of an example's kgen.yaml, or "".
func (p Project) exampleAnswer(key string) string {
	if p.Example == "" {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(p.Example, "kgen.yaml")) // kgen reports a missing file
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, key+": "); ok {
			return strings.Fields(value)[0]
		}
	}
	return ""
}
