package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Every project has these names. The overlays import the module.
const (
	module      = "example.com/deposits"
	serviceName = "deposits"
)

// service is a generated project. It differs from what kgen writes only in the
// team's own folder, internal/app.
type service struct {
	flags string // for kgen new
	// handle and run are overlays: files in testdata with a Handle or a Run to
	// take the place of the starter's, which becomes starterHandle or starterRun.
	handle, run string
}

func (s service) with(flags string) service {
	s.flags += " " + flags
	return s
}

func (s service) build(ctx context.Context, b *builder) ([]string, error) {
	name := strings.Join(strings.Fields("kgen new "+s.flags+" "+s.handle+" "+s.run), " ")
	return b.once(name, func(out string) ([]string, error) {
		dir, err := b.generate(ctx, s.flags)
		if err != nil {
			return nil, err
		}
		if err := s.overlay(b, filepath.Join(dir, "internal", "app")); err != nil {
			return nil, err
		}
		return goBuild(ctx, dir, "./cmd/"+serviceName, out)
	})
}

// generate runs kgen new, and returns the project's folder.
func (b *builder) generate(ctx context.Context, flags string) (string, error) {
	kgen, err := b.once("kgen", func(out string) ([]string, error) { return goBuild(ctx, b.root, "./cmd/kgen", out) })
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.dir, scratchName())
	cmd := exec.CommandContext(ctx, kgen[0], append([]string{"new", dir, "--module", module, "--name", serviceName}, strings.Fields(flags)...)...)
	cmd.Dir, cmd.Env = b.dir, []string{} // or a team's profiles could change the defaults
	return dir, execute(cmd)
}

func (s service) overlay(b *builder, app string) error {
	if s.handle == "" && s.run == "" {
		return nil
	}
	if err := os.CopyFS(filepath.Join(app, "work"), os.DirFS(b.source("work"))); err != nil {
		return err
	}
	add := func(name string) error {
		text, err := os.ReadFile(b.source("testdata", name))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(app, "bench_"+name), text, 0o644)
	}
	for _, o := range []struct{ overlay, file, method string }{{s.handle, "handler.go", "Handle"}, {s.run, "app.go", "Run"}} {
		if o.overlay == "" {
			continue
		}
		if err := setAside(filepath.Join(app, o.file), o.method); err != nil {
			return err
		}
		if err := add(o.overlay); err != nil {
			return err
		}
	}
	return add("meter.go")
}

// setAside puts "starter" before the name of a method of App.
func setAside(path, method string) error {
	const receiver = "func (a *App) "
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(text), receiver+method+"(")
	if !found {
		return fmt.Errorf("%s has no method %s: bring the overlays up to date with the starter", path, method)
	}
	return os.WriteFile(path, []byte(before+receiver+"starter"+method+"("+after), 0o644)
}
