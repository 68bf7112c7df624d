package templates

import (
	"embed"
	"strings"

	"github.com/kgen/kgen/specs"
)

//go:embed project modules
var files embed.FS

// Select returns the sources of the project that spec describes, without the
// engine: that follows from what they import.
func Select(spec specs.Spec) ([]Source, error) {
	var s selection
	s.signature = s.join("project/signature", signatureOf(spec))
	s.migrations(spec)
	s.wiring(spec)
	s.kafkatest(spec)
	s.schemas(spec)
	s.alerts()
	if spec.IsPackage() {
		s.readme("project/package/README.md.tmpl")
	} else {
		s.assemble("project/service", Source{Path: MainPath(spec), Owner: Shared}, always("main"), either(spec.Routed(), "routed", "single"))
		s.demo(spec)
		s.starter(spec)
		s.tooling()
		s.deployment()
		if spec.OnKubernetes() {
			s.kubernetes(spec)
		}
		s.readme("project/root/README.md.tmpl")
	}
	s.module(spec)
	return s.sources, s.err
}

func (s *selection) migrations(spec specs.Spec) {
	if !spec.HasSQL() {
		return
	}
	leases, versions := spec.Leased(), spec.Versioned()
	ids := spec.Atomic() && !versions
	inSQL := spec.HasStore() && !spec.HasRedis()
	// A migration keeps its number in every project, whichever others it has.
	for _, file := range []part{
		{"0001_handled.up.sql", inSQL && ids},
		{"0002_leases.up.sql", inSQL && leases},
		{"0003_versions.up.sql", inSQL && versions},
		{"0004_outbox.up.sql", spec.HasOutbox()},
		{"0005_positions.up.sql", inSQL},
		{"0006_handled_digest.up.sql", inSQL && ids},
		{"0007_leases_digest.up.sql", inSQL && leases},
		{"0008_version_digests.up.sql", inSQL && versions},
		{"0009_outbox_held.up.sql", spec.HasOutbox()},
	} {
		if path := "migrations/" + file.name; file.wanted {
			text := append(s.read("project/root/sqltypes.tmpl"), s.read("project/"+path+".tmpl")...)
			s.sources = append(s.sources, Source{Path: path, Owner: Kgen, Kind: Template, Text: text})
		}
	}
	s.add("project/migrations/migrations.go.tmpl", "migrations/migrations.go", Kgen, Template)
}

func (s *selection) tooling() {
	for _, name := range []string{"Makefile", ".gitignore", ".gitattributes", ".golangci.yml"} {
		s.add("project/root/"+strings.TrimPrefix(name, ".")+".tmpl", name, Shared, Template)
	}
	s.add("project/root/kgen.sh.tmpl", "scripts/kgen.sh", Shared, Template)
}

func (s *selection) readme(from string) {
	s.sources = append(s.sources, Source{Path: "README.md", Owner: Shared, Kind: Template, Text: append(s.read("project/root/readmeparts.tmpl"), s.read(from)...)})
}

func (s *selection) alerts() {
	for _, name := range []string{"alerts.yaml", "alerts_test.yaml"} {
		s.add("project/deploy/"+name+".tmpl", "deploy/"+name, Shared, Template)
	}
}

func (s *selection) deployment() {
	for _, file := range []struct{ from, to string }{
		{"compose.yaml", composePath},
		{"Dockerfile", "Dockerfile"},
		{"dockerignore", ".dockerignore"},
		{"workflow.yml", workflowPath},
	} {
		s.add("project/deploy/"+file.from+".tmpl", file.to, Shared, Template)
	}
}

// ModuleSet names the pinned requirements and sums, in modules/, of a spec.
func ModuleSet(spec specs.Spec) string {
	set := "base"
	if spec.HasSQL() {
		set = string(spec.SQL())
	}
	if spec.UsesRedis() {
		set += "-redis"
	}
	return set
}

func (s *selection) module(spec specs.Spec) {
	s.add("modules/"+ModuleSet(spec)+".mod.tmpl", "go.mod", Shared, Template)
	s.add("modules/"+ModuleSet(spec)+".sum", "go.sum", Shared, Verbatim)
}

type selection struct {
	sources   []Source
	signature []byte // the parts of signatureOf
	err       error
}

func (s *selection) add(from, to string, owner Owner, kind Kind) {
	s.sources = append(s.sources, Source{Path: to, Owner: owner, Kind: kind, Text: s.read(from)})
}

func (s *selection) read(name string) []byte {
	text, err := files.ReadFile(name)
	if err != nil {
		s.err = err
	}
	return text
}
