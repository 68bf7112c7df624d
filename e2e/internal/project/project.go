// Package project generates services with the kgen binary and builds them.
package project

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/e2e/internal/probe"
)

// Every project has these names. The wrappers in testdata import the module.
const (
	module  = "example.com/deposits"
	service = "deposits"
)

// QuickCompile is a flag for go build. Leaving out debug information halves the
// time to link, and leaving out inlining halves the time to compile a project
// that uses go-redis.
const QuickCompile = "-gcflags=example.com/...=-l -dwarf=false"

//go:embed testdata/*.go
var wrappers embed.FS

// Project is one way to generate a service.
type Project struct {
	Name  string // unique among projects
	Flags string // for kgen new, separated by spaces
	// Example is the folder of a worked example. Its kgen.yaml takes the place of Flags,
	// and its code that of the starter.
	Example string

	// Probed wraps the starter handler in package probe. Without it,
	// Writes and Edits, the project is built exactly as kgen wrote it.
	Probed bool
	// Writes makes the service run the probe's writers against its outbox.
	Writes bool
	Edits  []Edit

	released bool   // the release generates it
	upgraded bool   // and the kgen under test then regenerates it
	later    []Edit // made before that
}

// Edit replaces text that must occur exactly once in a generated file.
type Edit struct {
	File, Old, New string
}

// Flag returns the value that the project gives a flag, or "".
func (p Project) Flag(name string) string {
	flags := strings.Fields(p.Flags)
	if i := slices.Index(flags, "--"+name); i >= 0 {
		return flags[i+1]
	}
	return p.exampleAnswer(name)
}

// IsProcessor reports whether the service writes an output topic.
func (p Project) IsProcessor() bool { return p.Flag("role") == "processor" }

// RetriesDurably reports whether the service has a retry topic.
func (p Project) RetriesDurably() bool { return p.Flag("retry") == "durable" }

// Store returns where the service keeps the ids or versions that it has handled, or "".
func (p Project) Store() string {
	if store := p.Flag("dedupe"); store != "none" {
		return store
	}
	return ""
}

// KeepsBalances reports whether the service applies deposits in its store.
func (p Project) KeepsBalances() bool {
	return p.Store() != "" && p.Flag("semantics") == "exactly-once"
}

// Database returns the kind of server that holds the service's store or outbox, or "".
func (p Project) Database() string { return cmp.Or(p.Store(), p.Flag("outbox")) }

// Builder builds each project once, when it is first asked for.
type Builder struct {
	dir     string
	kgen    string
	release func() (string, error) // the path of the released kgen

	mu     sync.Mutex
	builds map[string]func() (string, error)
	turn   sync.Mutex // held by the build that is using the project folder
}

// KgenVar names a kgen program to test in place of the repository's: its
// absolute path, or "release".
const KgenVar = "KGEN_UNDER_TEST"

// NewBuilder builds kgen from the repository at root, unless KgenVar names
// another. Everything is written under dir.
func NewBuilder(ctx context.Context, root, dir string) (_ *Builder, err error) {
	b := &Builder{dir: dir, builds: map[string]func() (string, error){}}
	b.release = sync.OnceValues(func() (string, error) { return BuildRelease(ctx, root, filepath.Join(dir, "release")) })
	switch other := os.Getenv(KgenVar); {
	case other == "":
		b.kgen, err = buildKgen(ctx, root, dir)
	case other == "release":
		b.kgen, err = b.release()
	case filepath.IsAbs(other):
		b.kgen, err = exec.LookPath(other)
	default:
		err = fmt.Errorf("%s is %q: want release, or the absolute path of a kgen program", KgenVar, other)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// buildKgen builds the kgen whose source is at root into dir, and returns its path.
func buildKgen(ctx context.Context, root, dir string) (string, error) {
	kgen := filepath.Join(dir, "kgen")
	return kgen, run(ctx, root, "go", "build", "-buildvcs=false", "-o", kgen, "./cmd/kgen")
}

// Binary returns the path of the project's service.
func (b *Builder) Binary(p Project) (string, error) {
	b.mu.Lock()
	build, ok := b.builds[p.Name]
	if !ok {
		// The build is shared, so no one caller's context may end it.
		build = sync.OnceValues(func() (string, error) { return b.build(context.Background(), p) })
		b.builds[p.Name] = build
	}
	b.mu.Unlock()
	return build()
}

// Generate writes the project to dir as kgen does, with its edits and no probe.
func (b *Builder) Generate(ctx context.Context, p Project, dir string) (err error) {
	if p.Example != "" {
		return b.generateExample(ctx, p, dir)
	}
	kgen := b.kgen
	if p.released {
		if kgen, err = b.release(); err != nil {
			return err
		}
	}
	args := append([]string{"new", dir, "--module", module, "--name", cmp.Or(p.Flag("name"), service)}, strings.Fields(p.Flags)...)
	if err := run(ctx, b.dir, kgen, args...); err != nil {
		return err
	}
	for _, edit := range p.Edits {
		if err := edit.apply(dir); err != nil {
			return err
		}
	}
	return nil
}

// Kgen returns the path of the kgen program under test.
func (b *Builder) Kgen() string { return b.kgen }

func (b *Builder) build(ctx context.Context, p Project) (string, error) {
	b.turn.Lock()
	defer b.turn.Unlock()

	// Go's build cache goes by folder, so in one folder projects share the
	// compiled engine.
	dir := filepath.Join(b.dir, "project")
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := b.Generate(ctx, p, dir); err != nil {
		return "", err
	}
	if p.Probed {
		if err := addProbe(dir, p); err != nil {
			return "", err
		}
	}
	if p.Writes {
		if err := addWriters(dir); err != nil {
			return "", err
		}
	}
	if p.upgraded {
		if err := b.regenerate(ctx, dir, p.later); err != nil {
			return "", err
		}
	}
	binary := filepath.Join(b.dir, "bin", p.Name)
	return binary, run(ctx, dir, "go", "build", "-buildvcs=false", QuickCompile, "-ldflags=-s -w", "-o", binary, "./cmd/"+cmp.Or(p.Flag("name"), service))
}

func addProbe(dir string, p Project) error {
	kind := "plain"
	switch {
	case p.IsProcessor() && p.KeepsBalances():
		kind = "storeprocessor"
	case p.IsProcessor():
		kind = "processor"
	case p.KeepsBalances() && p.Store() == "redis":
		kind = "redis"
	case p.KeepsBalances():
		kind = "store"
	}
	if err := addWrapper(dir, kind, probe.Source); err != nil {
		return err
	}
	if p.RetriesDurably() {
		if err := addWrapper(dir, "retries", nil); err != nil {
			return err
		}
	}
	return Edit{File: "internal/app/handler.go", Old: "func (a *App) Handle(", New: "func (a *App) starter("}.apply(dir)
}

func addWriters(dir string) error {
	if err := addWrapper(dir, "writers", probe.WriterSource); err != nil {
		return err
	}
	return Edit{File: "internal/app/app.go", Old: "func (a *App) Run(", New: "func (a *App) starterRun("}.apply(dir)
}

// addWrapper adds a file of testdata, and the file of package probe that it calls, if any.
func addWrapper(dir, kind string, source []byte) error {
	wrapper, err := wrappers.ReadFile("testdata/" + kind + ".go")
	if err != nil {
		return err
	}
	for path, text := range map[string][]byte{"internal/app/probe_" + kind + ".go": wrapper, "internal/probe/" + kind + ".go": source} {
		if text == nil {
			continue
		}
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (e Edit) apply(dir string) error {
	path := filepath.Join(dir, e.File)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if n := bytes.Count(text, []byte(e.Old)); n != 1 {
		return fmt.Errorf("%s holds %q %d times, not once: bring the edit up to date with the generated code", e.File, e.Old, n)
	}
	return os.WriteFile(path, bytes.Replace(text, []byte(e.Old), []byte(e.New), 1), 0o644)
}

func run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
