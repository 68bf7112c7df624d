package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/profiles"
)

const (
	// seedsVar says on how many seeds TestVerifyPassesEveryProfile runs.
	seedsVar = "KGEN_SEEDS"
	// testRate is half of verify's own, as many runs share the machine.
	testRate = verify.DefaultRate / 2
)

// everyProfile has each built-in profile and preset with its default settings,
// exactly-once-store on each store, and the two kinds of producer that no
// profile's example is.
func everyProfile() []project.Project {
	all := []project.Project{
		{Name: "batches", Flags: "--profile exactly-once-kafka --role producer"},
		{Name: "spool", Flags: "--profile at-least-once --role producer --spool disk"},
	}
	for _, store := range []string{"mysql", "sqlite", "redis"} {
		all = append(all, project.Project{Name: "exactly-once-store-" + store, Flags: "--profile exactly-once-store --dedupe " + store})
	}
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
	spec profiles.Spec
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
	dir := filepath.Join(t.TempDir(), "project")
	err := lab.Builder.Generate(t.Context(), p, dir)
	if err == nil {
		s.spec, err = generator.Load(dir)
	}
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
	database := lab.Servers.Postgres
	if s.spec.SQL() == profiles.MySQL {
		database = lab.Servers.MySQL
	}
	opts.Env = []string{"DATABASE_URL=" + database.URL}
	if s.spec.SQL() == profiles.MySQL {
		opts.Env[0] += "mysql"
	}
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
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv(seedsVar), "1"), 10, 16)
	if err != nil || seeds == 0 {
		t.Fatalf("%s must be a number of seeds", seedsVar)
	}
	atOnce(t, everyProfile(), projectName, func(t *testing.T, p project.Project) {
		s := subjectOf(t, p)
		for seed := range seeds {
			requireHeld(t, s.run(t, verify.Options{Seed: seed + 1, Rate: testRate}))
		}
	})
}

// verifyThroughBrokerKills runs every profile on kafka at once. Each run's first
// faults are kills of a broker, which restarts during those that follow.
func verifyThroughBrokerKills(t *testing.T, kafka *servers.Kafka, kills int, opts verify.Options) (totals []history.Totals) {
	var (
		mu      sync.Mutex
		killers sync.WaitGroup
		built   = map[string]subject{}
	)
	all := everyProfile()
	for _, p := range all {
		built[p.Name] = subjectOf(t, p)
	}
	outages := make([]*brokerOutage, kills)
	for i := range outages {
		outages[i] = &brokerOutage{broker: int32(i%len(kafka.Brokers) + 1), begun: make(chan struct{})}
		outages[i].awaited.Add(len(all))
	}
	killers.Go(func() {
		for _, o := range outages {
			if err := o.cause(t.Context(), kafka); err != nil {
				t.Error(err)
			}
		}
	})
	defer killers.Wait()

	var running sync.WaitGroup
	for _, p := range all {
		running.Go(func() {
			opts := opts
			opts.Brokers = kafka.Brokers
			for _, o := range outages {
				arrive := sync.OnceFunc(o.awaited.Done)
				defer arrive() // a run that fails, or is not selected, must not hold up the others
				opts.First = append(slices.Clip(opts.First), o.fault(arrive))
			}
			t.Run(p.Name, func(t *testing.T) {
				result := built[p.Name].run(t, opts)
				requireHeld(t, result)
				mu.Lock()
				defer mu.Unlock()
				totals = append(totals, result.Totals)
			})
		})
	}
	running.Wait()
	return totals
}

// A brokerOutage is one kill that all runs share.
type brokerOutage struct {
	broker  int32
	awaited sync.WaitGroup // the runs that have yet to get to it
	begun   chan struct{}
}

func (o *brokerOutage) fault(arrive func()) fault.Fault {
	return fault.Fault{Name: fmt.Sprint("kill -9 of broker ", o.broker), Inject: func(ctx context.Context, _ *fault.Stage) (string, error) {
		arrive()
		select {
		case <-o.begun:
		case <-ctx.Done():
		}
		return "", ctx.Err()
	}}
}

func (o *brokerOutage) cause(ctx context.Context, kafka *servers.Kafka) error {
	// Longer than broker.session.timeout.ms, so that its partitions get new leaders.
	const down = 8 * time.Second
	o.awaited.Wait()
	kafka.KillBrokers(o.broker)
	close(o.begun)
	time.Sleep(down)
	return kafka.Restore(ctx)
}
