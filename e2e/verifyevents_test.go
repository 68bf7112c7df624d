package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/events"
	"github.com/kgen/kgen/internal/verify/events/eventfile"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// depositsFile has ten events for any starter: a version that comes early, and one that no handler takes.
const depositsFile = "testdata/handlers/deposits.jsonl"

var (
	bank  = project.Project{Name: "bank", Example: "testdata/handlers/bank"}
	tally = project.Project{Name: "tally", Example: "testdata/handlers/tally"}
)

// A handler is a project that is built for verify --events.
type handler struct {
	*events.Subject
	opts events.Options
}

func handlerOf(t *testing.T, p project.Project, file string) handler {
	t.Helper()
	dir := sourceOf(t, p)
	spec, err := generator.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if spec.UsesRegistry() { // the starter's schema has no such field
		text = regexp.MustCompile(`,"version":\d+`).ReplaceAll(text, nil)
	}
	if spec.OnFailure == specs.Block { // the service would rightly stop there
		text = regexp.MustCompile(`.*"nobody".*`).ReplaceAll(text, nil)
	}
	h := handler{opts: events.Options{File: file, Env: []string{"REAL_DATABASE_URL=" + lab.Servers.Postgres.URL, "REDIS_URL=" + lab.Servers.Redis.URL}}}
	switch spec.SQL() {
	case specs.Postgres:
		h.opts.Env = append(h.opts.Env, "DATABASE_URL="+lab.Servers.Postgres.URL)
	case specs.MySQL:
		h.opts.Env = append(h.opts.Env, "DATABASE_URL="+lab.Servers.MySQL.URL+"mysql")
	}
	if h.opts.Events, err = eventfile.Read(strings.NewReader(string(text)), spec, eventfile.Options{KeyField: "account"}); err != nil {
		t.Fatal(err)
	}
	subjects.Lock() // builds take turns
	defer subjects.Unlock()
	if h.Subject, err = events.Build(t.Context(), dir, spec, project.QuickCompile); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func (h handler) run(t *testing.T, seed uint64, env ...string) (*events.Result, string) {
	t.Helper()
	opts := h.opts
	opts.Seed, opts.Env = seed, slices.Concat(opts.Env, env)
	result, err := h.Run(t.Context(), opts)
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return result, report.VerifiedEvents(result, "run this test again").Text()
}

// requireHolds runs as many seeds as seedsVar says, and returns the last result.
func (h handler) requireHolds(t *testing.T, usualSeeds int, env ...string) (result *events.Result) {
	t.Helper()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv(seedsVar), strconv.Itoa(usualSeeds)))
	if err != nil || seeds < 1 {
		t.Fatalf("%s must be a number of seeds", seedsVar)
	}
	var text string
	var longest float64
	for seed := range seeds {
		if result, text = h.run(t, uint64(seed+1), env...); result.Verdict != verify.Held {
			t.Fatal(text)
		}
		longest = max(longest, result.Seconds)
	}
	t.Logf("%s held on %d seeds, in at most %.0fs: %+v %v", t.Name(), seeds, longest, result.Totals, result.Compared)
	return result
}

func requireStartersHold(t *testing.T, projects []project.Project, seeds int) {
	forEachProject(t, projects, func(t *testing.T, p project.Project) {
		var requests atomic.Int64
		endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		defer endpoint.Close()
		result := handlerOf(t, p, depositsFile).requireHolds(t, seeds, "WEBHOOK_URL="+endpoint.URL)
		// A version that comes early runs in the same step as the one before it, and so shares its kill.
		if result.Totals.Handled < 9 || result.Totals.Kills < 11 || (p.Name == specs.WebhookProfile) != (requests.Load() > 0) {
			t.Errorf("got %+v and %d requests, want nine events handled, eleven kills or more, and requests only from a webhook", result.Totals, requests.Load())
		}
	})
}

func TestVerifyEventsPassesStarters(t *testing.T) {
	t.Parallel()
	requireStartersHold(t, []project.Project{{Name: "avro-batches", Flags: transactional + " --handler batch --codec avro"}}, 1)
}

func requirePaymentsHolds(t *testing.T, seeds int) {
	result := handlerOf(t, payments, filepath.Join(payments.Example, "events.jsonl")).requireHolds(t, seeds)
	const want = "[{dead letters of orders 1} {dead letters of refunds 0} {table balances 2} {table payments 5} {output audit 7} {output ledger 7}]"
	if got := fmt.Sprint(result.Compared); got != want || len(result.Ignored) > 0 {
		t.Errorf("compared %s and ignored %v, want %s and nothing", got, result.Ignored, want)
	}
}

func TestVerifyEventsPassesPayments(t *testing.T) {
	t.Parallel()
	requirePaymentsHolds(t, 1)
}

// A mistake is one that a project's MISTAKE puts into its handler, with the first finding.
type mistake struct {
	name, fault string
	kind        history.Kind
	mentions    string
}

func (h handler) requireFinds(t *testing.T, mistakes []mistake) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			result, text := h.run(t, 1, "MISTAKE="+m.name)
			if t.Log(text); result.Verdict != verify.Violated {
				t.Fatalf("the verdict is %s", result.Verdict)
			}
			if f := result.Findings[0]; f.Kind != m.kind || f.Fault != m.fault || !strings.Contains(strings.Join(strings.Fields(text), " "), m.mentions) {
				t.Errorf("found %q under %q, want %+v", f.Kind, f.Fault, m)
			}
		})
	}
}

func requireBankHolds(t *testing.T, h handler, seeds int) {
	var ignored []string
	for _, i := range h.requireHolds(t, seeds).Ignored {
		if i.Name != "books.entries.minute" && i.Name != "books.entries.day" { // they differ only now and then
			ignored = append(ignored, i.Name+": "+i.Reason)
		}
	}
	want := []string{
		"Notices.entry: a serial number", "Notices.text: a time and a serial number", "bank_balances.changed: a time",
		"books.entries.details.code: a random id", "books.entries.details.steps.at: a time", "books.entries.details.steps.trace: a random id",
		"books.entries.number: a serial number", "receipts.value.at: a time", "receipts.value.entry: a serial number",
	}
	if !slices.Equal(ignored, want) {
		t.Errorf("ignored %q, want %q", ignored, want)
	}
	if n := countInPostgres(t, "SELECT count(*) FROM pg_tables WHERE tablename = 'bank_balances'"); n > 0 {
		t.Error("the program has made its table in the real database")
	}
}

func countInPostgres(t *testing.T, query string, args ...any) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), lab.Servers.Postgres.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), query, args...).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestVerifyEventsFindsMistakes(t *testing.T) {
	t.Parallel()
	h := handlerOf(t, bank, depositsFile)
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		requireBankHolds(t, h, 1)
	})
	h.requireFinds(t, []mistake{
		{"own connection", "rollback after the handler", events.DifferentEffect, "in this run: account=ada balance=200"},
		{"cache", "kill -9 after the commit", events.DifferentOutput, "value.balance=-40"},
		{"goroutine", "kill -9 after the commit", history.Lost, "the goroutine that it started at internal/app/app.go:"},
		{"random id", "no fault", history.UnstableID, "After line 1, two runs that had no fault differ in output receipts"},
	})
}

func TestVerifyEventsCleansUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	const user = "kgen_events_user"
	conn, err := pgx.Connect(t.Context(), lab.Servers.Postgres.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "DROP ROLE IF EXISTS "+user+"; CREATE ROLE "+user+" LOGIN CREATEDB PASSWORD 'secret'"); err != nil {
		t.Fatal(err)
	}
	const owned = "SELECT count(*) FROM pg_database WHERE datdba = $1::text::regrole"
	temp := t.TempDir()
	cmd := exec.CommandContext(t.Context(), lab.Builder.Kgen(), "verify", sourceOf(t, bank), "--events", depositsFile)
	cmd.Env = append(os.Environ(), "TMPDIR="+temp, "DATABASE_URL="+strings.Replace(lab.Servers.Postgres.URL, "postgres@", user+":secret@", 1),
		"GOFLAGS="+os.Getenv("GOFLAGS")+" '"+project.QuickCompile+"'")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var progress string
	for lines := bufio.NewReader(stderr); !strings.Contains(progress, "rollback") && err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		progress += line
	}
	during := countInPostgres(t, owned, user)
	_ = cmd.Process.Signal(os.Interrupt)
	rest, _ := io.ReadAll(stderr)
	_ = cmd.Wait()
	left, _ := os.ReadDir(temp)
	if after := countInPostgres(t, owned, user); during != 1 || after != 0 || len(left) > 0 || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(rest), "interrupted") {
		t.Errorf("got %d databases and then %d, the files %v and %v, want 1, 0, none and status 2:\n%s%s", during, after, left, cmd.ProcessState, progress, rest)
	}
}
