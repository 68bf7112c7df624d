package e2e

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
)

const (
	// seedsVar says on how many seeds each project of requireAllHold and of requireHolds runs.
	seedsVar = "KGEN_SEEDS"
	// testRate is below verify's own, as many runs share the machine.
	testRate = 60
)

// These are what no profile's example is: a transactional producer, durable retries with a
// store, and a processor with one.
var (
	batches       = project.Project{Name: "batches", Flags: "--profile exactly-once-kafka --role producer"}
	onceRedis     = project.Project{Name: "once-redis", Flags: "--profile exactly-once-store --dedupe redis --retry durable"}
	onceProcessor = project.Project{Name: "once-processor", Flags: "--profile exactly-once-store --dedupe postgres --outbox postgres --role processor"}
)

// everyProfile has each built-in profile and preset with its default settings.
// Those that need a database have Postgres.
func everyProfile() (all []project.Project) {
	for _, p := range profiles.Builtin().Profiles() {
		var flags []string
		for key, value := range p.Example() {
			flags = append(flags, "--"+key, value)
		}
		all = append(all, project.Project{Name: p.Name, Flags: strings.Join(flags, " ")})
	}
	return all
}

// A subject is a project that is built for verify.
type subject struct {
	*verify.Subject
	spec specs.Spec
}

// subjects are shared by the tests, and built one at a time.
var subjects struct {
	sync.Mutex
	built map[string]subject
}

func subjectOf(t *testing.T, p project.Project) subject {
	t.Helper()
	subjects.Lock()
	defer subjects.Unlock()
	s, built := subjects.built[p.Name]
	if built {
		return s
	}
	dir := sourceOf(t, p)
	var err error
	s.spec, err = generator.Load(dir)
	if err == nil {
		s.Subject, err = verify.Build(t.Context(), dir, s.spec, project.QuickCompile)
	}
	if err != nil {
		t.Fatal(err)
	}
	if subjects.built == nil {
		subjects.built = map[string]subject{}
	}
	subjects.built[p.Name] = s
	return s
}

func closeSubjects() {
	subjects.Lock()
	defer subjects.Unlock()
	for _, s := range subjects.built {
		_ = s.Close()
	}
}

// run uses the real stores, but for the embedded Redis beside the embedded broker.
func (s subject) run(t *testing.T, opts verify.Options) *verify.Result {
	t.Helper()
	database := lab.Servers.Postgres.URL
	if s.spec.SQL() == specs.MySQL {
		database = lab.Servers.MySQL.URL + "mysql"
	}
	opts.Env = []string{"DATABASE_URL=" + database}
	if len(opts.Brokers) > 0 {
		opts.Env = append(opts.Env, "REDIS_URL="+lab.Servers.Redis.URL)
	}
	var steps strings.Builder
	began := time.Now()
	opts.Progress = func(step string) { fmt.Fprintf(&steps, "%5.1fs  %s\n", time.Since(began).Seconds(), step) }
	result, err := s.Run(t.Context(), opts)
	t.Logf("seed %d:\n%s", opts.Seed, &steps)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s after %.0fs: %+v", result.Verdict, result.Seconds, result.Totals)
	return result
}

func describe(result *verify.Result) string {
	return report.Verified(result, "run this test again").Text()
}

func requireHeld(t *testing.T, result *verify.Result) {
	t.Helper()
	if result.Verdict != verify.Held {
		t.Error(describe(result))
	}
}

// atOnce runs a subtest for each item. They mostly wait, so unlike those that
// call t.Parallel they do not take turns.
func atOnce[T any](t *testing.T, items []T, name func(T) string, test func(*testing.T, T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { t.Run(name(item), func(t *testing.T) { test(t, item) }) })
	}
	running.Wait()
}

func projectName(p project.Project) string { return p.Name }

func TestVerifyPassesEveryProfile(t *testing.T) {
	t.Parallel()
	requireAllHold(t, append(everyProfile(), batches, onceRedis, onceProcessor))
}

func requireAllHold(t *testing.T, projects []project.Project) {
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv(seedsVar), "1"), 10, 16)
	if err != nil || seeds == 0 {
		t.Fatalf("%s must be a number of seeds", seedsVar)
	}
	atOnce(t, projects, projectName, func(t *testing.T, p project.Project) {
		s := subjectOf(t, p)
		for seed := range seeds {
			requireHeld(t, s.run(t, verify.Options{Seed: seed + 1, Rate: testRate}))
		}
	})
}

// twoInputs has event types in one input, and none in the other.
const twoInputs = " --topic orders --topic refunds --input orders:events=Placed,Cancelled --input orders:ignore=Viewed"

// The payments example is another such project.
func TestVerifyPassesSeveralTopics(t *testing.T) {
	t.Parallel()
	atOnce(t, []project.Project{
		{Name: "sends-and-reads", Flags: "--semantics at-least-once" + twoInputs +
			" --input orders:type-from=field:meta.type --input refunds:ordering=partition --input refunds:on-failure=block"},
		{Name: "transactional-batches", Flags: transactional + twoInputs +
			" --handler batch --output-topic ledger --output-topic audit --input refunds:ordering=total"},
		{Name: "pgx-batches", Flags: storeConsumer + twoInputs +
			" --handler batch --sql-api pgx --retry durable --outbox postgres --output-topic ledger --input refunds:id-from=func"},
	}, projectName, func(t *testing.T, p project.Project) {
		requireHeld(t, subjectOf(t, p).run(t, verify.Options{Seed: 1, Rate: testRate}))
	})
}

func TestVerifyPassesWorkersThatClaimManyRecords(t *testing.T) {
	t.Parallel()
	atOnce(t, []project.Project{
		{Name: "claims", Flags: durableConsumer, Edits: alwaysClaimMany},
		{Name: "claims-transactional", Flags: transactional, Edits: alwaysClaimMany},
	}, projectName, func(t *testing.T, p project.Project) {
		requireHeld(t, subjectOf(t, p).run(t, verify.Options{Seed: 1, Rate: testRate}))
	})
}
