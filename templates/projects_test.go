//go:build projects

package templates_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/doctor"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// projects has every profile and, between them, every branch of the templates.
var projects = map[string]questions.Answers{
	"at-most-once":       {"profile": "at-most-once"},
	"at-least-once":      {"profile": "at-least-once"},
	"exactly-once-kafka": {"profile": "exactly-once-kafka"},
	"postgres":           {"profile": "exactly-once-store", "dedupe": "postgres"},
	"mysql":              {"profile": "exactly-once-store", "dedupe": "mysql", "role": "consumer", "id-from": "offset", "balancer": "manual"},
	"sqlite":             {"profile": "exactly-once-store", "dedupe": "sqlite", "id-from": "field:meta.id"},
	"redis":              {"profile": "exactly-once-store", "dedupe": "redis", "id-from": "header:ce_id"},
	"leased-redis":       {"profile": "deduplicated", "dedupe": "redis", "outbox": "sqlite", "ordering": "total", "codec": "avro", "envelope": "cloudevents"},
	"deduplicated":       {"profile": "deduplicated", "dedupe": "sqlite", "role": "processor", "id-from": "key", "balancer": "round-robin"},
	"versioned-redis":    {"profile": "versioned", "dedupe": "redis", "role": "consumer", "codec": "bytes"},
	"versioned":          {"profile": "versioned", "dedupe": "sqlite", "role": "processor"},
	"outbox":             {"profile": "outbox", "outbox": "sqlite", "role": "producer", "tracing": "otlp"},
	"strict-order":       {"profile": "strict-order"},
	"delayed":            {"profile": "delayed", "delay": "30m", "role": "consumer", "codec": "bytes", "balancer": "range", "start": "latest", "retry": "durable"},
	"batches":            {"semantics": "exactly-once", "role": "producer", "partitioner": "custom", "compression": "zstd"},
	"redis-spool":        {"semantics": "at-least-once", "role": "producer", "spool": "redis", "key-hash": "fnv1a", "compression": "none"},
	"disk-spool":         {"semantics": "at-least-once", "spool": "disk", "partitioner": "random", "producer.idempotent": "false", "codec": "json", "schema": "Reviewed=contracts/review.json"},
	"producer":           {"semantics": "at-most-once", "role": "producer", "codec": "bytes", "partitioner": "round-robin", "producer.acks": "1"},
	"processor":          {"semantics": "at-least-once", "role": "processor", "balancer": "server", "ordering": "partition", "consumer.max_attempts": "3", "consumer.rate_limit": "1000"},
	"manual-transaction": {"profile": "exactly-once-kafka", "balancer": "manual", "on-failure": "block", "ordering": "none", "handler": "batch", "codec": "protobuf"},
	"payments": {
		"semantics": "exactly-once", "dedupe": "postgres", "sql-api": "pgx", "role": "processor", "topic": "orders,refunds", "output-topic": "ledger,audit",
		"orders:events": "order.placed,Deposit", "orders:ignore": "OrderViewed", "refunds:id-from": "func", "refunds:ordering": "none", "tracing": "api",
	},
	"routed-batches": {
		"semantics": "exactly-once", "dedupe": "sqlite", "handler": "batch", "retry": "durable", "topic": "orders,refunds,windows",
		"orders:events": "Größe,$HOME", "orders:type-from": "field:meta.type", "orders:ignore": "others", "refunds:id-scope": "group", "refunds:id-from": "func", "windows:codec": "bytes",
	},
	// Each input's starter makes its output in another way, or cannot.
	"schemas-processor": {
		"semantics": "exactly-once", "dedupe": "sqlite", "role": "processor", "topic": "deposits,billing,reviews,legacy", "output-topic": "ledger,audit",
		"deposits:codec": "avro", "deposits:key-schema": "contracts/key.avsc", "ledger:codec": "avro", "ledger:key-schema": "contracts/key.avsc",
		"billing:schema": "contracts/billing.proto#Invoice,contracts/billing.proto#Refund",
		"reviews:schema": "contracts/review.json", "reviews:key-schema": "contracts/key.avsc", "audit:envelope": "cloudevents-structured",
	},
	"schemas-redis": {
		"profile": "versioned", "dedupe": "redis", "role": "consumer", "topic": "deposits,orders",
		"deposits:codec": "json-schema", "orders:schema": "contracts/order.avsc",
	},
	"schemas-batches": {"semantics": "exactly-once", "role": "producer", "schema": "contracts/billing.proto"},
	"webhooks": {
		"profile": "webhook", "dedupe": "sqlite", "role": "consumer", "topic": "orders,refunds,raw", "orders:id-scope": "group", "raw:codec": "bytes",
	},
	// Names that mean something to Go, YAML or Make.
	"awkward-names": {
		"semantics": "at-most-once", "role": "processor", "codec": "bytes", "balancer": "sticky", "ordering": "total",
		"module": "example.com/order-events/v2", "name": "type", "topic": "on", "group": "010",
	},
}

func TestProjects(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(projects)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, spec := generate(t, projects[name])
			run(t, dir, "go", "mod", "tidy", "-diff")
			run(t, dir, "make", "build")
			run(t, dir, filepath.Join(dir, "bin", spec.Name), "help")
			run(t, dir, "go", "vet", "./...")
			run(t, dir, "golangci-lint", "run", "--allow-parallel-runners")
			// Building everything again for the race detector is worth it once a profile.
			race := fmt.Sprint("-race=", projects[name]["profile"] == name || name == "postgres" || name == "sqlite")
			if out := run(t, dir, "go", "test", race, "./..."); !strings.Contains(out, "ok  \t"+spec.Module+"/internal/app") {
				t.Errorf("the project's own tests did not run:\n%s", out)
			}
			checkDemo(t, dir, spec)
			checkAudit(t, dir, spec)
		})
	}
}

// This type-checks a service and all that it imports, as built for each system.
// A real build would compile Go's library and every dependency three more times.
func TestProjectsCrossCompileWithoutCgo(t *testing.T) {
	t.Parallel()
	// The disk spool and SQLite are the parts that differ by system.
	dir, spec := generate(t, questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite", "spool": "disk"})
	for _, target := range []string{"linux/amd64", "darwin/arm64", "windows/amd64"} {
		system, arch, _ := strings.Cut(target, "/")
		loaded, err := packages.Load(&packages.Config{
			Context: t.Context(), Dir: dir, Mode: packages.LoadAllSyntax,
			Env: append(command(t, dir, "go").Env, "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch),
		}, "./cmd/"+spec.Name)
		if err != nil || len(loaded) != 1 {
			t.Fatalf("%s: loaded %d packages: %v", target, len(loaded), err)
		}
		for p := range packages.Postorder(loaded) {
			for _, err := range p.Errors {
				t.Errorf("%s: %v", target, err)
			}
		}
	}
}

func TestSecurityExamplesCompile(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) != 2 {
		t.Fatalf("found %d examples, want those of MSK IAM and OAuth", len(examples))
	}
	dir, _ := generate(t, projects["at-least-once"])
	for i, example := range examples {
		if err := os.WriteFile(filepath.Join(dir, "internal", "app", fmt.Sprintf("example%d.go", i)), example[1], 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run(t, dir, "go", "vet", "./internal/app")
}

func generate(t *testing.T, answers questions.Answers) (string, specs.Spec) {
	t.Helper()
	dir := t.TempDir()
	addContracts(t, dir)
	spec, err := generator.Generate(t.Context(), dir, questions.Answers{"module": "example.com/orders"}.With(answers))
	if err != nil {
		t.Fatal(err)
	}
	return dir, spec
}

// addContracts gives dir a team's schemas, in contracts/.
func addContracts(t *testing.T, dir string) {
	t.Helper()
	if err := os.CopyFS(filepath.Join(dir, "contracts"), os.DirFS("testdata/contracts")); err != nil {
		t.Fatal(err)
	}
}

// checkAudit requires topics check to find what kgen doctor does, before the
// topics exist and after, and to pass those that topics apply makes.
func checkAudit(t *testing.T, dir string, spec specs.Spec) {
	brokers := brokertest.Start(t).ListenAddrs()
	service := func(args ...string) ([]byte, error) {
		cmd := command(t, dir, filepath.Join(dir, "bin", spec.Name), args...)
		cmd.Env = []string{spec.Var("KAFKA_BROKERS") + "=" + strings.Join(brokers, ",")}
		return cmd.Output()
	}
	for _, unsafe := range []bool{true, false} {
		want, err := doctor.Examine(t.Context(), &doctor.Patient{Spec: spec, Generated: true, Deployment: doctor.Deployment{Brokers: brokers}})
		if err != nil {
			t.Fatal(err)
		}
		// The service leaves the registry to schemas check.
		want.Findings = slices.DeleteFunc(want.Findings, func(f audit.Finding) bool { return f.Check == "registry" })
		var got audit.Report
		out, err := service("topics", "check", "--json")
		if json.Unmarshal(out, &got) != nil || !slices.Equal(got.Findings, want.Findings) || (err != nil) != unsafe {
			t.Errorf("topics check, which should fail: %t, gave %v\n%s\nkgen doctor gave\n%s", unsafe, err, got.Text(), want.Text())
		}
		if _, err := service("topics", "apply"); err != nil {
			t.Fatal("topics apply:", err)
		}
	}
}

func checkDemo(t *testing.T, dir string, spec specs.Spec) {
	if spec.HasSQL() && spec.SQL() != specs.SQLite {
		if out, err := command(t, dir, "make", "demo").CombinedOutput(); err == nil || !strings.Contains(string(out), "DATABASE_URL="+string(spec.SQL())+"://") {
			t.Errorf("without its database, the demo must fail and say how to start one: %v\n%s", err, out)
		}
		return
	}
	want := `lost +0\n +repeated +0\n`
	switch {
	case spec.CallsEndpoint():
		want += ` +overtaken 0\n`
	case !spec.Consumes() && !spec.Settings.Producer.Idempotent:
		want = `repeated +0\n`
	case !spec.Consumes() && !spec.HasSpool():
	case spec.Semantics == specs.AtMostOnce:
		want = `lost +[1-9]\d*\n +repeated +0\n`
	case spec.Semantics == specs.AtLeastOnce:
		want = `lost +0\n`
	}
	if out := run(t, dir, "make", "demo"); !regexp.MustCompile(want).MatchString(out) {
		t.Errorf("the demo's output does not match %q:\n%s", want, out)
	}
}

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	// With one module path and -trimpath, the projects share Go's build cache.
	// Without inlining, those that use go-redis compile in half the time.
	cmd.Env = append(os.Environ(), "GOFLAGS=-trimpath -buildvcs=false -gcflags=example.com/...=-l", "DATABASE_URL=", "TEST_DATABASE_URL=", "GOWORK=off")
	return cmd
}

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	out, err := command(t, dir, name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}
