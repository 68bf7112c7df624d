//go:build projects

package templates_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/kgen/kgen/specs"
)

// publish returns a folder that serves this checkout as a module proxy would, at each version.
func publish(t *testing.T, versions ...string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	proxy := t.TempDir()
	dir := filepath.Join(proxy, filepath.FromSlash(specs.KgenModule), "@v")
	must(os.MkdirAll(dir, 0o777))
	must(os.WriteFile(filepath.Join(dir, "list"), []byte(strings.Join(versions, "\n")+"\n"), 0o666))
	mod, err := os.ReadFile("../go.mod")
	must(err)
	source := t.TempDir()
	for name := range strings.SplitSeq(strings.TrimRight(run(t, "..", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00"), "\x00") {
		if text, err := os.ReadFile(filepath.Join("..", name)); err == nil { // git lists a deleted file too
			must(os.MkdirAll(filepath.Dir(filepath.Join(source, name)), 0o777))
			must(os.WriteFile(filepath.Join(source, name), text, 0o666))
		}
	}
	for _, version := range versions {
		name := filepath.Join(dir, version)
		must(os.WriteFile(name+".mod", mod, 0o666))
		must(os.WriteFile(name+".info", fmt.Appendf(nil, `{"Version": %q}`, version), 0o666))
		archive, err := os.Create(name + ".zip")
		must(err)
		must(zip.CreateFromDir(archive, gomodule.Version{Path: specs.KgenModule, Version: version}, source))
		must(archive.Close())
	}
	return proxy
}

// A service requires the engine from a proxy, takes a later version, and goes back to a copy.
func TestEngineAsAModule(t *testing.T) {
	t.Parallel()
	const first, second = "v0.2.0", "v0.2.1"
	work := t.TempDir()
	goEnv := func(name string) string { return strings.TrimSpace(run(t, work, "go", "env", name)) }
	// A module cache of its own keeps these made-up versions out of the real one.
	env := []string{
		"GOPROXY=file://" + publish(t, first, second) + ",file://" + goEnv("GOMODCACHE") + "/cache/download," + goEnv("GOPROXY"),
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-trimpath -buildvcs=false -modcacherw", "GOSUMDB=off", "GOBIN=" + work,
	}
	dir := work
	do := func(name string, args ...string) string {
		t.Helper()
		cmd := command(t, dir, name, args...)
		cmd.Env = append(cmd.Env, env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
		}
		return string(out)
	}
	checkEngine := func(want string) {
		t.Helper()
		do("go", "vet", "./...")
		do("go", "mod", "tidy", "-diff")
		if got := do("go", "list", "-deps", "-f", "{{if eq .Name `consumer`}}{{.Module}}{{end}}", "./cmd/orders"); strings.TrimSpace(got) != want {
			t.Fatalf("the engine is from %q, want %q", got, want)
		}
		_, err := os.Stat(filepath.Join(dir, specs.EngineDir))
		if copied := want == "example.com/orders"; copied != (err == nil) {
			t.Errorf("%s should exist: %t, but got %v", specs.EngineDir, copied, err)
		}
	}

	kgen := filepath.Join(work, "kgen")
	do("go", "install", specs.KgenModule+"/cmd/kgen@"+first)
	if out := do(kgen, "new", "--module", "example.com/orders", "--semantics", "at-least-once", "--engine", "module"); !strings.Contains(out, "go mod tidy") {
		t.Errorf("kgen new does not ask for go mod tidy:\n%s", out)
	}
	dir = filepath.Join(work, "orders")
	do("go", "mod", "tidy")
	checkEngine(specs.KgenModule + " " + first)
	do("go", "test", "./internal/app")
	do("go", "tool", "kgen", "regen", "--check")

	do("go", "get", specs.KgenModule+"@"+second)
	do("go", "mod", "tidy")
	checkEngine(specs.KgenModule + " " + second)
	do("go", "tool", "kgen", "regen", "--check")

	do(kgen, "regen", "--engine", "copy")
	do("go", "mod", "tidy")
	checkEngine("example.com/orders")
	do(kgen, "regen", "--check")

	do(kgen, "regen", "--engine", "module")
	do("go", "mod", "tidy")
	checkEngine(specs.KgenModule + " " + first)
	do(kgen, "regen", "--check")
}
