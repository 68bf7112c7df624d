package templates

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/kgen/kgen/profiles"
)

//go:embed engine project modules
var files embed.FS

// Select returns the sources of the project that spec describes. This is where
// a project gets only what its answers need: by whole files, never by
// conditions inside the engine.
func Select(spec profiles.Spec) ([]Source, error) {
	var s selection
	s.engine(spec)
	s.wiring(spec)
	s.starter(spec)
	s.module(spec)
	return s.sources, s.err
}

func (s *selection) engine(spec profiles.Spec) {
	manual, atMostOnce := spec.Balancer == profiles.BalanceManual, spec.Semantics == profiles.AtMostOnce
	sendsOutputs := spec.Processes() && !spec.Transactional()

	s.enginePackage("client", nil)
	s.enginePackage("env", nil)
	s.enginePackage("event", only{"output.go": spec.Processes()})
	s.enginePackage("cli", only{"produce.go": spec.Produces()})
	s.enginePackage("topics", only{"await.go": spec.Consumes()})
	if spec.Produces() || sendsOutputs {
		s.enginePackage("producer", only{"all.go": sendsOutputs})
	}
	if spec.Consumes() {
		s.enginePackage("consumer", only{
			"commitfirst.go": atMostOnce,
			"commitafter.go": !atMostOnce,
			"manual.go":      manual,
			"group.go":       !manual,
			"delay.go":       spec.Delay > 0,
		})
	}
	if spec.DeadLetters() {
		s.enginePackage("deadletter", only{"writer.go": !spec.Transactional()})
	}
	if spec.Transactional() {
		s.enginePackage("transaction", nil)
	}
	if spec.HasStore() {
		s.enginePackage("sqlstore", only{
			"postgres.go": spec.Dedupe == profiles.Postgres,
			"sqlite.go":   spec.Dedupe == profiles.SQLite,
		})
		s.folder("engine/sqlstore/migrations/"+string(spec.Dedupe), "migrations", Verbatim, nil)
	}
	s.folder("engine/rig", "cmd/demo/rig", Engine, only{
		"child.go": spec.Consumes(),
		"read.go":  spec.Processes() || !spec.Consumes(),
	})
}

func (s *selection) wiring(spec profiles.Spec) {
	s.folder("project/kafka", EngineDir, Template, only{
		"producer.go":    spec.Produces() || spec.Processes() && !spec.Transactional(),
		"consumer.go":    spec.Consumes(),
		"deadletters.go": spec.DeadLetters(),
		"store.go":       spec.HasStore(),
	})
	s.folder("project/service", "cmd/"+spec.Name, Template, only{"dlq.go": spec.DeadLetters()})
	s.folder("project/demo", "cmd/demo", Template, only{
		"faults.go":   !spec.Consumes(),
		"crash.go":    spec.Consumes(),
		"consume.go":  spec.Consumes(),
		"database.go": spec.HasStore(),
	})
	if spec.HasStore() {
		s.add("project/root/migrations.go.tmpl", "migrations/migrations.go", Kgen, Template)
	}
}

func (s *selection) starter(spec profiles.Spec) {
	first := len(s.sources)
	s.folder("project/app", "internal/app", Template, only{
		"handler.go":      spec.Consumes(),
		"handler_test.go": spec.Consumes(),
		"publish_test.go": spec.Produces(),
		"schema.go":       spec.HasStore(),
	})
	for i := range s.sources[first:] {
		s.sources[first+i].Owner = Team
	}
	for _, name := range []string{"README.md", "Makefile", ".gitignore", ".gitattributes", ".golangci.yml"} {
		s.add("project/root/"+strings.TrimPrefix(name, ".")+".tmpl", name, Shared, Template)
	}
}

// ModuleSet names the pinned requirements and sums, in modules/, of a spec.
func ModuleSet(spec profiles.Spec) string {
	if spec.HasStore() {
		return string(spec.Dedupe)
	}
	return "base"
}

func (s *selection) module(spec profiles.Spec) {
	s.add("modules/"+ModuleSet(spec)+".mod.tmpl", "go.mod", Shared, Template)
	s.add("modules/"+ModuleSet(spec)+".sum", "go.sum", Shared, Verbatim)
}

// only names the files of a folder that are wanted under a condition. The
// others are always wanted.
type only map[string]bool

type selection struct {
	sources []Source
	err     error
}

func (s *selection) enginePackage(name string, wanted only) {
	s.folder("engine/"+name, EngineDir+"/"+name, Engine, wanted)
}

// folder adds a folder's files as kgen's. The engine's tests stay behind.
func (s *selection) folder(from, to string, kind Kind, wanted only) {
	entries, err := fs.ReadDir(files, from)
	if err != nil {
		s.err = err
	}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".tmpl")
		if want, conditional := wanted[name]; conditional && !want || entry.IsDir() || kind == Engine && strings.HasSuffix(name, "_test.go") {
			continue
		}
		s.add(path.Join(from, entry.Name()), path.Join(to, name), Kgen, kind)
	}
}

func (s *selection) add(from, to string, owner Owner, kind Kind) {
	text, err := files.ReadFile(from)
	if err != nil {
		s.err = err
	}
	s.sources = append(s.sources, Source{Path: to, Owner: owner, Kind: kind, Text: text})
}
