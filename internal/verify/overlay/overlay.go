// Package overlay builds the probe inside a project, without writing to it.
package overlay

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/template"
	"time"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/internal/gowork"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/wire"
	"github.com/kgen/kgen/specs"
)

// folder is where the go command sees the probe. Under the project's own, it may
// import the project's internal packages.
const folder = "kgen-verify-probe"

//go:embed *.go.tmpl
var glueFiles embed.FS

// glue joins the probe to a project's wiring.
var glue = template.Must(template.New("main.go.tmpl").ParseFS(glueFiles, "*.go.tmpl"))

// Shortened are the settings that the probe overrides in code, as no variable does.
type Shortened struct {
	Delay, Lease time.Duration
}

// Build compiles the probe of the project in dir, and returns the path of the
// program. It writes only under work. Flags are for go build.
func Build(ctx context.Context, dir, work string, spec specs.Spec, short Shortened, flags ...string) (string, error) {
	files, err := sources(spec, short)
	if err != nil {
		return "", err
	}
	return Compile(ctx, dir, work, folder, files, flags...)
}

// Compile builds the main package in a folder of the project in dir, as if the project had
// those files, and returns the path of the program. The folder and the files' paths are
// relative to dir. It writes only under work.
func Compile(ctx context.Context, dir, work, main string, files map[string][]byte, flags ...string) (string, error) {
	// The go command matches an overlay's paths by their text.
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	overlay, err := write(files, dir, work)
	if err != nil {
		return "", err
	}

	program := filepath.Join(work, "probe")
	cmd := exec.CommandContext(ctx, "go", slices.Concat(
		[]string{"build", "-overlay", overlay, "-buildvcs=false", "-ldflags=-s -w", "-o", program}, flags, []string{"./" + main})...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+work) // an interrupted build does not clean up
	if gowork.LeavesOut(gowork.ModuleOf(dir)) {
		cmd.Env = append(cmd.Env, "GOWORK=off")
	}
	cmd.WaitDelay = time.Second
	switch out, err := cmd.CombinedOutput(); {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("verify builds the project, and go is not on PATH: install it from https://go.dev/dl")
	case err != nil:
		return "", fmt.Errorf("the project does not build with the probe (%w): check that go build ./... passes in %s, and that kgen's files there are current\n%s",
			err, dir, bytes.TrimSpace(out))
	}
	return program, nil
}

// sources returns the probe's files as a main package, by their paths in the project.
func sources(spec specs.Spec, short Shortened) (map[string][]byte, error) {
	var main bytes.Buffer
	err := glue.Execute(&main, struct {
		specs.Spec
		Shortened   Shortened
		SendsEvents bool
		Formats     map[string]codec.Format
	}{spec, short, scratch.Sends(spec), wire.Formats(spec)})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{filepath.Join(folder, "main.go"): main.Bytes()}
	names, err := fs.Glob(probe.Source, "*.go")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := probe.Source.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[filepath.Join(folder, name)] = bytes.Replace(text, []byte("package probe"), []byte("package main"), 1)
	}
	return files, nil
}

// write stores files in work, and returns an overlay that shows them in seen.
func write(files map[string][]byte, seen, work string) (string, error) {
	overlay := struct{ Replace map[string]string }{make(map[string]string)}
	for name, text := range files {
		path := filepath.Join(work, fmt.Sprint(len(overlay.Replace), "-", filepath.Base(name)))
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return "", err
		}
		overlay.Replace[filepath.Join(seen, name)] = path
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(work, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}
