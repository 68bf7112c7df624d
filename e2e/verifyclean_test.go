package e2e

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/verify"
)

// A run that ends by itself is removed by the same code, and fails if that does.
func TestInterruptedVerifyLeavesNothingOnRealServers(t *testing.T) {
	t.Parallel()
	dir := sourceOf(t, project.Project{Flags: "--semantics at-least-once --dedupe redis --outbox postgres"})
	temp := t.TempDir()
	cmd := exec.CommandContext(t.Context(), lab.Builder.Kgen(), "verify", dir, "--brokers", strings.Join(lab.Servers.Kafka.Brokers, ","))
	cmd.Env = append(os.Environ(), "TMPDIR="+temp, "DATABASE_URL="+lab.Servers.Postgres.URL, "REDIS_URL="+lab.Servers.Redis.URL,
		"GOFLAGS="+os.Getenv("GOFLAGS")+" '"+project.QuickCompile+"'")
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}

	var said, name string
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		said += lines.Text() + "\n"
		if !strings.Contains(lines.Text(), " 2/") {
			continue
		}
		name = regexp.MustCompile(verify.ScratchPrefix + `\w+`).FindString(said)
		if got, want := scratchOf(t, name), []string{"group", "keys", "schema", "topic"}; !slices.Equal(got, want) {
			t.Errorf("during the run the servers have %v, want %v", got, want)
		}
		if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
			t.Error(err)
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 2 || !strings.HasSuffix(said, verify.ErrInterrupted.Error()+"\n") {
		t.Fatalf("kgen exited with %d after:\n%s", cmd.ProcessState.ExitCode(), said)
	}

	awaitNoScratch(t, name)
	if files, err := os.ReadDir(temp); err != nil || len(files) > 0 {
		t.Errorf("its temporary files are left: %v, %v", files, err)
	}
}

// awaitNoScratch waits until the servers hold nothing of a run of verify. Each broker
// hears of a deletion in its own time.
func awaitNoScratch(t *testing.T, name string) {
	t.Helper()
	err := await.Until(t.Context(), time.Minute, func(context.Context) error {
		if left := scratchOf(t, name); len(left) > 0 {
			return fmt.Errorf("the servers still have %v of %s", left, name)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

// scratchOf lists the kinds of thing that the servers hold for a run.
func scratchOf(t *testing.T, name string) (kinds []string) {
	t.Helper()
	note := func(kind string, names []string, err error) {
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(names, func(s string) bool { return strings.Contains(strings.ReplaceAll(s, "_", "-"), name) }) {
			kinds = append(kinds, kind)
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(lab.Servers.Kafka.Brokers...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	groups, err := kadm.NewClient(client).ListGroups(t.Context())
	note("group", groups.Groups(), err)

	options, err := redis.ParseURL(lab.Servers.Redis.URL)
	if err != nil {
		t.Fatal(err)
	}
	store := redis.NewClient(options)
	defer store.Close()
	keys, err := store.Keys(t.Context(), "*").Result()
	note("keys", keys, err)

	db, err := sql.Open("pgx", lab.Servers.Postgres.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var schemas string
	err = db.QueryRowContext(t.Context(), "SELECT string_agg(nspname, ' ') FROM pg_namespace").Scan(&schemas)
	note("schema", strings.Fields(schemas), err)

	topics, err := kadm.NewClient(client).ListTopics(t.Context())
	note("topic", topics.Names(), err)
	return kinds
}
