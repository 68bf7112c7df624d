// Package e2e tests built services against Apache Kafka and real stores.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
)

var lab = rig.Lab{Producer: untouched}

func TestMain(m *testing.M) {
	status, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		status = 1
	}
	os.Exit(status)
}

func run(m *testing.M) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "kgen-e2e-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	defer closeSubjects()

	if lab.Builder, err = project.NewBuilder(ctx, "..", dir); err != nil {
		return 0, err
	}
	set, err := servers.Open(ctx)
	if err != nil {
		return 0, err
	}
	defer set.Stop()
	lab.Servers = *set

	// On an interrupt the tests are left behind, and their processes die with this one.
	status := make(chan int, 1)
	go func() { status <- m.Run() }()
	select {
	case s := <-status:
		return s, nil
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// labWithOwnKafka starts a cluster that no other test uses.
func labWithOwnKafka(t *testing.T) rig.Lab {
	t.Helper()
	kafka, err := servers.StartKafka(t.Context(), os.Getenv(servers.KafkaLibsVar))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Stop)
	own := lab
	own.Servers.Kafka = kafka
	return own
}

// disruptibleLab has brokers that a test which runs alone may kill or freeze:
// the shared ones, unless this process did not start them.
func disruptibleLab(t *testing.T) rig.Lab {
	t.Helper()
	if os.Getenv(servers.BrokersVar) == "" {
		return lab
	}
	return labWithOwnKafka(t)
}

// forEachProject runs a parallel subtest for each project.
func forEachProject(t *testing.T, projects []project.Project, test func(t *testing.T, p project.Project)) {
	for _, p := range projects {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// forEach runs a parallel subtest for each name.
func forEach(t *testing.T, names []string, test func(t *testing.T, name string)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}
