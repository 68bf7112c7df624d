package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/e2e/internal/project"
)

// Every project has these names. The overlays import the module.
const (
	module      = "example.com/deposits"
	serviceName = "deposits"
)

// service is a generated project. It differs from what kgen writes only in the
// team's own folder, internal/app.
type service struct {
	flags   string // for kgen new
	release bool   // the released kgen generates it, and not this checkout's
	inputs  int    // how many topics it reads, if more than one
	// These are overlays: files in testdata with a Handle, a Run or a Configure to take
	// the place of the starter's, which becomes starterHandle, starterRun or starterConfigure.
	handle, run, configure string
}

func (s service) with(flags string) service {
	s.flags += " " + flags
	return s
}

func (s service) released() service {
	s.release = true
	return s
}

func (s service) reading(inputs int) service {
	s.inputs = inputs
	for i := range inputs {
		s = s.with("--topic " + inputName(i))
	}
	return s
}

// inputName is the name that kgen is given for one of several inputs.
func inputName(i int) string { return "in" + strconv.Itoa(i) }

func (s service) build(ctx context.Context, b *builder) ([]string, error) {
	name := strings.Join(strings.Fields(strings.Join([]string{s.generator(), "new", s.flags, s.handle, s.run, s.configure}, " ")), " ")
	return b.once(name, func(out string) ([]string, error) {
		dir, err := s.generate(ctx, b)
		if err != nil {
			return nil, err
		}
		if err := s.overlay(b, filepath.Join(dir, "internal", "app")); err != nil {
			return nil, err
		}
		return goBuild(ctx, dir, "./cmd/"+serviceName, out)
	})
}

func (s service) generator() string {
	if s.release {
		return "the released kgen"
	}
	return "kgen"
}

// generate runs kgen new, and returns the project's folder.
func (s service) generate(ctx context.Context, b *builder) (string, error) {
	kgen, err := b.once(s.generator(), func(out string) ([]string, error) {
		if s.release {
			path, err := project.BuildRelease(ctx, b.root, filepath.Dir(out))
			return []string{path}, err
		}
		return goBuild(ctx, b.root, "./cmd/kgen", out)
	})
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.dir, scratchName())
	cmd := exec.CommandContext(ctx, kgen[0], append([]string{"new", dir, "--module", module, "--name", serviceName}, strings.Fields(s.flags)...)...)
	cmd.Dir, cmd.Env = b.dir, []string{} // or a team's profiles could change the defaults
	return dir, execute(cmd)
}

// An overlay takes the place of a function in a file of the starter.
type overlay struct {
	source, file, receiver, function string
	// route is the input that a handler is for, as Go spells it, if there are several.
	route string
}

func (s service) overlays() []overlay {
	const method = "(a *App) "
	all := []overlay{
		{source: s.run, file: "app.go", receiver: method, function: "Run"},
		{source: s.configure, file: "app.go", function: "Configure"},
	}
	if s.inputs == 0 {
		all = append(all, overlay{source: s.handle, file: "handler.go", receiver: method, function: "Handle"})
	}
	for i := range s.inputs {
		route := "In" + strconv.Itoa(i)
		all = append(all, overlay{source: s.handle, file: "on_" + inputName(i) + "_event.go", receiver: method, function: "Handle" + route, route: route})
	}
	return slices.DeleteFunc(all, func(o overlay) bool { return o.source == "" })
}

func (s service) overlay(b *builder, app string) error {
	overlays := s.overlays()
	if len(overlays) == 0 {
		return nil
	}
	for _, o := range overlays {
		if err := o.apply(b, app); err != nil {
			return err
		}
	}
	err := errors.Join(
		os.CopyFS(filepath.Join(app, "work"), os.DirFS(b.source("work"))),
		copyFile(filepath.Join(app, "bench_meter.go"), b.source("testdata", "meter.go")))
	if err == nil && s.run != "" {
		err = copyFile(filepath.Join(app, "bench_encode.go"), b.source("testdata", "encode.go"))
	}
	return err
}

// apply puts "starter" before the name of the starter's function, and adds the overlay.
func (o overlay) apply(b *builder, app string) error {
	path := filepath.Join(app, o.file)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(text), "func "+o.receiver+o.function+"(")
	if !found {
		return fmt.Errorf("%s has no function %s: bring the overlays up to date with the starter", path, o.function)
	}
	if err := os.WriteFile(path, []byte(before+"func "+o.receiver+"starter"+o.function+"("+after), 0o644); err != nil {
		return err
	}
	if text, err = os.ReadFile(b.source("testdata", o.source)); err != nil {
		return err
	}
	if o.route != "" {
		text = []byte(strings.NewReplacer(o.receiver+"Handle(", o.receiver+o.function+"(", "[Deposit]", "["+o.route+"]").Replace(string(text)))
	}
	return os.WriteFile(filepath.Join(app, "bench_"+o.route+o.source), text, 0o644)
}
