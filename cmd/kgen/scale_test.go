//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
)

// BenchmarkFleet runs kgen itself on projects that are each a module, services in one
// module, and packages in one. The 2,000 modules take 4 GB in TMPDIR.
//
//	go test ./cmd/kgen -run '^$' -bench 'Fleet/^200$' -benchtime 3x
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int{200, 2000} {
		for _, layout := range []string{"modules", "services", "packages"} {
			b.Run(fmt.Sprint(size, "/", layout), func(b *testing.B) {
				dir := b.TempDir()
				if layout != "modules" {
					orFatal(b, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module "+fleetModule+"\n\ngo 1.26\n"), 0o666))
				}
				for i := range size {
					writeMember(b, dir, layout, i)
				}
				runIn(b, dir, "regen", "./...") // which gives a shared module its engine
				b.Run("check", func(b *testing.B) { measure(b, dir, "regen", "--check", "./...") })
				b.Run("report", func(b *testing.B) { measure(b, dir, "report") })
			})
		}
	}
}

const fleetModule = "example.com/fleet"

// writeMember adds the next project of a sound fleet. Each four form a pipeline.
func writeMember(b *testing.B, root, layout string, i int) {
	name, orders, invoices := fmt.Sprint("s", i), fmt.Sprint("orders.", i/4), fmt.Sprint("invoices.", i/4)
	answers := []questions.Answers{
		{"profile": "outbox", "role": "producer", "outbox": "mysql", "topic": orders},
		{"semantics": "at-least-once", "topic": orders},
		{"semantics": "exactly-once", "dedupe": "postgres", "role": "processor", "topic": orders, "output-topic": invoices, invoices + ":codec": "avro"},
		{"semantics": "at-least-once", "role": "consumer", "topic": invoices, "codec": "avro"},
	}[i%4]
	if answers["module"] = path.Join(fleetModule, name); layout == "packages" {
		answers["layout"] = "package"
	}
	spec, err := profiles.Resolve(answers)
	orFatal(b, err)
	render := generator.RenderFrom
	if layout != "modules" {
		spec.HostModule, render = fleetModule, generator.RenderProject
	}
	spec, err = load.Schemas(spec, profiles.Resolve, load.Source{Fresh: true})
	orFatal(b, err)
	files, err := render(spec, questions.AnswersFile{})
	orFatal(b, err)
	files, err = files.Stamped(generator.ThisBuild())
	orFatal(b, err)
	if layout != "modules" {
		edits, err := generator.HostOf(root).Edits(files)
		orFatal(b, err)
		for _, edit := range edits {
			orFatal(b, os.WriteFile(filepath.Join(root, edit.Name), edit.After, 0o666))
		}
	}
	if layout == "packages" {
		files = append(files, generator.File{Path: "../cmd/" + name + "/main.go", Content: fmt.Appendf(nil, "package main\n\nimport %q\n\nfunc main() { _ = %s.Config{} }\n", spec.Module, name)})
	}
	for _, f := range files {
		if path.Dir(f.Path) == "internal/app" {
			f.Content = append(f.Content, "\n// The team has edited this.\n"...)
		}
		if layout == "modules" || !generator.IsModuleFile(f.Path) {
			to := filepath.Join(root, name, f.Path)
			orFatal(b, os.MkdirAll(filepath.Dir(to), 0o777))
			orFatal(b, os.WriteFile(to, f.Content, 0o666))
		}
	}
}

func measure(b *testing.B, dir string, args ...string) {
	var cpu float64
	var peak int64
	for b.Loop() {
		state := runIn(b, dir, args...)
		cpu += (state.UserTime() + state.SystemTime()).Seconds()
		peak = max(peak, state.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(cpu/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(peak>>10), "peak-MiB")
}

func runIn(b *testing.B, dir string, args ...string) *os.ProcessState {
	cmd := exec.Command("kgen", args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("kgen %v: %v\n%s", args, err, out[max(0, len(out)-2000):])
	}
	return cmd.ProcessState
}

func orFatal(b *testing.B, err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}
