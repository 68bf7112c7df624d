//go:build projects

package templates_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/questions"
)

// permanentTest passes only if two packages share one engine.
const permanentTest = `package shop

import (
	"context"
	"errors"
	"testing"

	"example.com/shop/internal/ledger"
	"example.com/shop/internal/payments"
	"example.com/shop/internal/payments/kafkatest"
	typeevents "example.com/shop/internal/type"
)

func TestPermanent(t *testing.T) {
	err := errors.New("no account")
	if !ledger.IsPermanent(typeevents.Permanent(err)) || !typeevents.IsPermanent(ledger.Permanent(err)) {
		t.Error("one package does not recognise the other's Permanent")
	}
	if ledger.IsPermanent(err) {
		t.Error("an unmarked error is permanent")
	}
}

func TestOneRouteOfAPackage(t *testing.T) {
	var k *kafkatest.Harness
	decode := func(r payments.Record) (string, error) { return string(r.Value), nil }
	handle := func(ctx context.Context, msgs []payments.Message[string]) error {
		_, err := k.Service.Send(ctx, payments.Event{Value: []byte(msgs[0].Value + msgs[1].Value)})
		return err
	}
	k = kafkatest.NewWithRoutes(t, kafkatest.Options{}, payments.Routes{OrderCancelled: payments.On(decode, handle)})
	for _, r := range k.DeliverAll(kafkatest.Event{Type: "OrderCancelled", Value: "a"}, kafkatest.Event{Type: "OrderCancelled", Value: "b"}) {
		r.WantHandled()
	}
	if sent := k.Sent("audit"); len(sent) != 1 || string(sent[0].Value) != "ab" {
		t.Errorf("sent %+v, want ab", sent)
	}
}
`

// Packages of several kinds share a module, with the lines that their READMEs
// give to wire them in.
func TestPackages(t *testing.T) {
	t.Parallel()
	host := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(host, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	config, err := os.ReadFile("../.golangci.yml")
	if err != nil {
		t.Fatal(err)
	}
	write(".golangci.yml", string(config))
	write("go.mod", "module example.com/shop\n\ngo 1.22\n")
	addContracts(t, host)
	var dirs []string
	for name, answers := range map[string]questions.Answers{
		"order-events": {"semantics": "exactly-once", "role": "producer", "partitioner": "custom", "env-prefix": "ORDERS"},
		"ledger":       {"profile": "versioned", "dedupe": "postgres", "role": "processor", "env-prefix": "LEDGER"},
		"payments": {
			"semantics": "at-least-once", "role": "consumer", "handler": "batch", "retry": "durable", "topic": "orders,refunds", "output-topic": "audit", "env-prefix": "PAYMENTS",
			"orders:events": "OrderPlaced,OrderCancelled", "refunds:id-from": "func", "refunds:schema": "../../contracts/order.avsc",
		},
		"type": {"semantics": "at-least-once", "spool": "disk"},
	} {
		dir := filepath.Join(host, "internal", name)
		spec, err := generator.Generate(t.Context(), dir, answers.With(questions.Answers{"layout": "package"}))
		if err != nil {
			t.Fatal(err)
		}
		readme, err := os.ReadFile(filepath.Join(dir, "README.md"))
		if err != nil {
			t.Fatal(err)
		}
		_, wiring, _ := strings.Cut(string(readme), "```go\n// ")
		wiring, _, _ = strings.Cut(wiring, "```")
		wiring = strings.ReplaceAll(wiring, "// import", "import")
		write(name+".go", fmt.Sprintf("package shop\nimport (\"context\"; \"errors\"; \"strconv\")\n%s\nvar _ = strconv.Itoa\n",
			strings.Replace(wiring, "runKafka", "Run"+spec.Package(), 1)))
		dirs = append(dirs, dir)
	}
	write("permanent_test.go", permanentTest)
	run(t, host, "go", "vet", "./...")
	if out := run(t, host, "go", "test", "-v", "."); strings.Count(out, "--- PASS: ") != 2 {
		t.Errorf("the host's tests did not run:\n%s", out)
	}
	run(t, host, "golangci-lint", "run", "--allow-parallel-runners", "./internal/...")
	run(t, host, "go", "mod", "tidy")
	for _, r := range regen.RunAll(t.Context(), dirs, regen.Options{Finder: generator.NewFinder(""), DryRun: true}) {
		if r.Status != regen.Current {
			t.Errorf("after go mod tidy, %s is %s: %v", r.Dir, r.Status, r.Err)
		}
	}
}
