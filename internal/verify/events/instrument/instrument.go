// Package instrument builds the team's own program with package hook in it. It edits copies
// of their files for go build -overlay, and writes nothing in the project.
package instrument

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"text/template"

	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/internal/verify/overlay"
	"github.com/kgen/kgen/specs"
)

const (
	hookFolder   = "internal/kgenverifyhook"
	wiringFolder = "internal/kafka"
	engineFolder = "internal/kgen"
	engineImport = "github.com/kgen/kgen/engine"
)

//go:embed glue.go.tmpl
var glueText string

// glue joins the hook to a project's wiring.
var glue = template.Must(template.New("glue").Parse(glueText))

// Program is a build with the hook.
type Program struct {
	Path string
	// HoldsGoroutines is false if the team's go statements had to be left as they are.
	HoldsGoroutines bool
}

// Build builds the program of the project in dir. It writes only under work. Flags are for
// go build.
func Build(ctx context.Context, dir, work string, spec specs.Spec, flags ...string) (Program, error) {
	project, main, hookImport := os.DirFS(dir), path.Join("cmd", spec.Name), path.Join(spec.Module, hookFolder)
	if _, err := fs.Stat(project, main); err != nil {
		return Program{}, fmt.Errorf("verify --events runs the program in %s, and cannot find it: %w", main, err)
	}
	needed, err := hookFiles(spec, hookImport)
	if err != nil {
		return Program{}, err
	}
	wiring, err := editWiring(project, hookImport)
	if err != nil {
		return Program{}, err
	}
	maps.Copy(needed, wiring)
	all, err := editGoStatements(project, hookImport)
	if err != nil {
		return Program{}, err
	}
	maps.Copy(all, needed)

	program, err := overlay.Compile(ctx, dir, work, main, all, flags...)
	if err == nil || len(all) == len(needed) || ctx.Err() != nil {
		return Program{program, true}, err
	}
	// A generic function whose type arguments are inferred cannot be passed to the hook.
	program, err = overlay.Compile(ctx, dir, work, main, needed, flags...)
	return Program{Path: program}, err
}

// hookFiles returns the files that the project gains, by their paths.
func hookFiles(spec specs.Spec, hookImport string) (map[string][]byte, error) {
	var text bytes.Buffer
	err := glue.Execute(&text, struct {
		specs.Spec
		Hook string
	}{spec, hookImport})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{path.Join(wiringFolder, "kgenverifyglue.go"): text.Bytes()}
	return files, eachGoFile(hook.Source, ".", func(name string, text []byte) error {
		files[path.Join(hookFolder, name)] = bytes.ReplaceAll(text, []byte(engineImport), []byte(spec.EngineImport()))
		return nil
	})
}

// eachGoFile visits the files under root that a build may use, other than the engine's.
func eachGoFile(files fs.FS, root string, visit func(name string, text []byte) error) error {
	return fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == engineFolder || entry.Name() == "testdata"):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(entry.Name()[:1], "._"):
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return visit(name, text)
	})
}
