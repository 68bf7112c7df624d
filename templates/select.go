package templates

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/kgen/kgen"
	"github.com/kgen/kgen/profiles"
)

//go:embed project modules
var files embed.FS

// Select returns the sources of the project that spec describes. This is where
// a project gets only what its answers need: by whole files, never by
// conditions inside the engine.
func Select(spec profiles.Spec) ([]Source, error) {
	var s selection
	s.engine(spec)
	s.stores(spec)
	s.wiring(spec)
	s.alerts()
	if spec.IsPackage() {
		s.readme("project/package/README.md.tmpl")
	} else {
		s.commands(spec)
		s.starter(spec)
		s.deployment()
		s.readme("project/root/README.md.tmpl")
	}
	s.module(spec)
	return s.sources, s.err
}

func (s *selection) engine(spec profiles.Spec) {
	manual, atMostOnce := spec.Balancer == profiles.BalanceManual, spec.Semantics == profiles.AtMostOnce

	s.enginePackage("client", only{"recreated.go": spec.Sends() || spec.DeadLetters() && !spec.Transactional()})
	s.enginePackage("env", nil)
	s.enginePackage("audit", only{
		"order.go":        spec.Ordering != profiles.OrderNone,
		"compaction.go":   !atMostOnce,
		"writes.go":       spec.Produces() || spec.Processes(),
		"delay.go":        spec.Delay > 0,
		"ids.go":          spec.KeepsIDs(),
		"group.go":        spec.Consumes(),
		"deadletters.go":  spec.DeadLetters(),
		"positions.go":    spec.PositionsTopic != "",
		"transactions.go": spec.UsesTransactions(),
		"retention.go":    spec.Consumes() || spec.Delay > 0,
		"cleanup.go":      spec.Consumes() || !atMostOnce || spec.Delay > 0,
		"coordinator.go":  spec.Consumes() || spec.Batches(),
	})
	s.enginePackage("ops", only{
		"consumer.go": spec.Consumes(),
		"sends.go":    spec.Sends(),
		"spool.go":    spec.HasSpool(),
		"outbox.go":   spec.HasOutbox(),
		"store.go":    spec.HasStore(),
		"parked.go":   spec.Versioned(),
		"askstore.go": spec.HasSpool() || spec.HasOutbox() || spec.Versioned(),
	})
	s.enginePackage("event", only{
		"output.go":      spec.Processes(),
		"digest.go":      spec.Processes() || spec.HasStore(),
		"listed.go":      spec.DeadLetters() || spec.HasSpool() || spec.HasOutbox(),
		"identify.go":    spec.Sends(),
		"field.go":       spec.IDKind() == profiles.IDField,
		"stampheader.go": spec.Produces() && spec.IDKind() == profiles.IDHeader && spec.IDName() != "id",
	})
	s.enginePackage("topics", only{"await.go": spec.Consumes() || spec.HasOutbox()})
	if spec.Sends() || spec.Transactional() {
		s.enginePackage("availability", nil)
	}
	if spec.Sends() {
		s.enginePackage("producer", only{
			"all.go":      spec.Processes() || spec.HasOutbox() || spec.HasSpool(),
			"batch.go":    spec.Batches(),
			"spooling.go": spec.HasSpool(),
			"backlog.go":  spec.HasSpool(),
			"drain.go":    spec.HasSpool(),
		})
	}
	if spec.Produces() || spec.Processes() {
		chosen := strings.ReplaceAll(spec.Partitioner, "-", "")
		if chosen == profiles.PartitionByKey {
			chosen = spec.KeyHash
		}
		for _, name := range []string{"doc.go", chosen + ".go"} {
			s.add("engine/partition/"+name, EngineDir+"/partition/"+name, Kgen, Engine)
		}
	}
	if spec.Consumes() {
		s.enginePackage("consumer", only{
			"commitfirst.go": atMostOnce,
			"commitafter.go": !atMostOnce,
			"manual.go":      manual,
			"group.go":       !manual,
			"delay.go":       spec.Delay > 0,
			"adopt.go":       spec.DeadLetters(),
			"verdicts.go":    spec.HasStore() || spec.Processes() && !atMostOnce,
			"commits.go":     spec.HasStore(),
		})
	}
	if spec.PositionsTopic != "" {
		s.enginePackage("positions", nil)
	}
	if spec.DeadLetters() {
		s.enginePackage("deadletter", only{"writer.go": !spec.Transactional(), "undone.go": spec.Atomic()})
	}
	if spec.Transactional() {
		s.enginePackage("transaction", nil)
	}
}

func (s *selection) stores(spec profiles.Spec) {
	leases, versions := spec.Leased(), spec.Versioned()
	ids := spec.Atomic() && !versions
	inSQL := spec.HasStore() && !spec.HasRedis()

	if spec.HasStore() {
		s.enginePackage("dedupe", only{"lease.go": leases, "version.go": versions})
	}
	if spec.HasSpool() {
		disk := spec.Spool == profiles.DiskSpool
		s.enginePackage("spool", only{"disk.go": disk, "disk_unix.go": disk, "disk_windows.go": disk, "segment.go": disk})
		if !disk {
			s.enginePackage("spool/redisspool", nil)
		}
	}
	if spec.UsesRedis() {
		s.enginePackage("redisdb", nil)
	}
	if spec.HasRedis() {
		s.enginePackage("redisstore", only{
			"ids.go": ids, "leases.go": leases, "versions.go": versions, "parked.go": versions, "commands.go": !leases,
		})
	}
	if inSQL {
		s.enginePackage("sqlstore", only{"ids.go": ids, "leases.go": leases, "versions.go": versions, "effect.go": !leases})
	}
	if spec.HasOutbox() {
		s.enginePackage("outbox", nil)
	}
	if leases || spec.HasOutbox() {
		s.enginePackage("lease", nil)
	}
	if !spec.HasSQL() {
		return
	}
	s.enginePackage("sqldb", only{
		"postgres.go": spec.SQL() == profiles.Postgres,
		"mysql.go":    spec.SQL() == profiles.MySQL,
		"sqlite.go":   spec.SQL() == profiles.SQLite,
	})
	// A migration keeps its number in every project, whichever others it has.
	migrations := s.folder("project/migrations", "migrations", Template, only{
		"0001_handled.up.sql":         inSQL && ids,
		"0002_leases.up.sql":          inSQL && leases,
		"0003_versions.up.sql":        inSQL && versions,
		"0004_outbox.up.sql":          spec.HasOutbox(),
		"0005_positions.up.sql":       inSQL,
		"0006_handled_digest.up.sql":  inSQL && ids,
		"0007_leases_digest.up.sql":   inSQL && leases,
		"0008_version_digests.up.sql": inSQL && versions,
		"0009_outbox_held.up.sql":     spec.HasOutbox(),
	})
	for i, m := range migrations {
		if path.Ext(m.Path) == ".sql" {
			migrations[i].Text = append(s.read("project/root/sqltypes.tmpl"), m.Text...)
		}
	}
}

// WiringDir is the folder of the package that has New and ConfigFromEnv.
func WiringDir(spec profiles.Spec) string {
	if spec.IsPackage() {
		return "."
	}
	return EngineDir
}

func (s *selection) wiring(spec profiles.Spec) {
	s.folder("project/kafka", WiringDir(spec), Template, only{
		"producer.go":    spec.Sends(),
		"consumer.go":    spec.Consumes(),
		"handler.go":     spec.Consumes(),
		"positions.go":   spec.Consumes(),
		"deadletters.go": spec.DeadLetters(),
		"store.go":       spec.HasStore(),
		"database.go":    spec.HasSQL(),
		"outbox.go":      spec.HasOutbox(),
		"spool.go":       spec.HasSpool(),
	})
}

func (s *selection) commands(spec profiles.Spec) {
	s.enginePackage("cli", only{"produce.go": spec.Produces(), "scan.go": spec.Produces(), "batches.go": spec.Batches()})
	s.folder("engine/rig", "cmd/demo/rig", Engine, only{
		"child.go": spec.Consumes(),
		"read.go":  spec.Processes() && !spec.Atomic() || !spec.Consumes(),
		"redis.go": spec.HasRedis() || spec.UsesRedis() && !spec.Consumes(),
	})
	s.folder("project/service", "cmd/"+spec.Name, Template, only{"dlq.go": spec.DeadLetters(), "rewind.go": spec.Consumes(), "outbox.go": spec.HasOutbox()})
	s.folder("project/demo", "cmd/demo", Template, only{
		"faults.go":   !spec.Consumes() && !spec.HasOutbox(),
		"relay.go":    !spec.Consumes() && spec.HasOutbox(),
		"crash.go":    spec.Consumes(),
		"consume.go":  spec.Consumes(),
		"database.go": spec.HasSQL(),
	})
}

func (s *selection) starter(spec profiles.Spec) {
	app := s.folder("project/app", "internal/app", Template, only{
		"handler.go":        spec.Consumes(),
		"handler_test.go":   spec.Consumes(),
		"publish_test.go":   spec.Produces(),
		"schema.go":         spec.HasSQL(),
		"partition.go":      spec.Partitioner == profiles.PartitionCustom,
		"partition_test.go": spec.Partitioner == profiles.PartitionCustom,
	})
	for i := range app {
		app[i].Owner = Team
	}
	for _, name := range []string{"Makefile", ".gitignore", ".gitattributes", ".golangci.yml"} {
		s.add("project/root/"+strings.TrimPrefix(name, ".")+".tmpl", name, Shared, Template)
	}
}

func (s *selection) readme(from string) {
	s.sources = append(s.sources, Source{"README.md", Shared, Template, append(s.read("project/root/readmeparts.tmpl"), s.read(from)...)})
}

func (s *selection) alerts() {
	for _, name := range []string{"alerts.yaml", "alerts_test.yaml"} {
		s.add("project/deploy/"+name+".tmpl", "deploy/"+name, Shared, Template)
	}
}

func (s *selection) deployment() {
	for _, file := range []struct{ from, to string }{
		{"compose.yaml", "compose.yaml"},
		{"Dockerfile", "Dockerfile"},
		{"dockerignore", ".dockerignore"},
		{"workflow.yml", ".github/workflows/ci.yml"},
	} {
		s.add("project/deploy/"+file.from+".tmpl", file.to, Shared, Template)
	}
}

// ModuleSet names the pinned requirements and sums, in modules/, of a spec.
func ModuleSet(spec profiles.Spec) string {
	set := "base"
	if spec.HasSQL() {
		set = string(spec.SQL())
	}
	if spec.UsesRedis() {
		set += "-redis"
	}
	return set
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

// folder adds a folder's files as kgen's, and returns them for changes in place.
// The engine's tests stay behind.
func (s *selection) folder(from, to string, kind Kind, wanted only) []Source {
	first := len(s.sources)
	entries, err := fs.ReadDir(treeOf(from), from)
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
	return s.sources[first:]
}

func (s *selection) add(from, to string, owner Owner, kind Kind) {
	s.sources = append(s.sources, Source{Path: to, Owner: owner, Kind: kind, Text: s.read(from)})
}

func (s *selection) read(name string) []byte {
	text, err := treeOf(name).ReadFile(name)
	if err != nil {
		s.err = err
	}
	return text
}

func treeOf(name string) embed.FS {
	if strings.HasPrefix(name, "engine/") {
		return kgen.Source
	}
	return files
}
