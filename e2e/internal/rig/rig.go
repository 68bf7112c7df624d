// Package rig runs a generated service against real servers for one test. Each
// rig has topics, a group and a database of its own, so tests can run at once.
package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
)

// patience bounds every wait. It is far longer than any should take, so that a
// busy machine does not fail a test.
const patience = 90 * time.Second

// Lab is what rigs share.
type Lab struct {
	Servers servers.Set
	Builder *project.Builder
	// Producer is the project whose produce command feeds services that have none.
	Producer project.Project
}

// Rig is one test's deployment of a service. Its methods fail the test instead
// of returning errors, so only the test's own goroutine may call them.
type Rig struct {
	Topic, Output, DeadLetters, Group string
	// Positions is the topic in which a service without a store keeps its positions.
	Positions string

	Admin *kadm.Client
	DB    *sql.DB // nil without a SQL database
	// StoreURL is the service's DATABASE_URL or REDIS_URL.
	StoreURL string

	t         testing.TB
	lab       Lab
	project   project.Project
	binary    string
	dir       string
	env       []string
	topics    []string // to delete with the test
	client    *kgo.Client
	instances []*Instance
	store     store
	named     map[string]string // the rig's name for each topic that Inputs or Outputs lists
}

// Option changes how a rig is set up.
type Option func(*Rig)

// Env gives every instance and command these KEY=VALUE variables.
func Env(vars ...string) Option {
	return func(r *Rig) { r.env = append(r.env, vars...) }
}

// InputTopic creates the input topic before the service's topics apply would.
// Configs are KEY=VALUE.
func InputTopic(partitions int32, configs ...string) Option {
	return func(r *Rig) { r.CreateTopic(r.Topic, partitions, configs...) }
}

// Downstream makes the output topic of another rig the input of this one.
func Downstream(of *Rig) Option {
	return func(r *Rig) { r.rename(of.Output, r.Group) }
}

// Beside gives the rig the group and the store of another, and a topic of its own.
func Beside(other *Rig) Option {
	return func(r *Rig) {
		r.rename(r.Topic, other.Group)
		r.DB, r.StoreURL, r.store = other.DB, other.StoreURL, other.store
	}
}

// UseGroup changes the group of later instances and commands, and applies its topics.
func (r *Rig) UseGroup(group string) {
	r.t.Helper()
	r.rename(r.Topic, group)
	r.ApplyTopics()
}

func (r *Rig) rename(topic, group string) {
	r.Topic, r.Group = topic, group
	r.DeadLetters, r.Positions = topic+"."+group+".dlt", topic+"."+group+".pos"
	r.topics = append(r.topics, r.Topic, r.DeadLetters, r.Positions, topic+"."+group+".retry", topic+"."+group+".ack")
	// Of two values of a variable, a process gets the later.
	r.env = append(r.env, "KAFKA_TOPIC="+topic, "KAFKA_GROUP="+group)
}

// New builds the project and prepares it as an operator would, with its own
// topics apply and migrate. It starts no instance.
func (lab Lab) New(t testing.TB, p project.Project, options ...Option) *Rig {
	t.Helper()
	name := "e2e-" + strings.ToLower(rand.Text()[:8])
	r := &Rig{Output: name + "-out", t: t, lab: lab, project: p, dir: t.TempDir(), named: map[string]string{}}
	r.binary = r.build(p)
	r.env = []string{
		"KAFKA_BROKERS=" + strings.Join(lab.Servers.Kafka.Brokers, ","),
		"KAFKA_OUTPUT_TOPIC=" + r.Output, "KAFKA_SESSION_TIMEOUT=5s",
	}
	r.topics = []string{r.Output}
	r.rename(name, "g"+name)
	// Without compression, a record's size in a test is its size on the broker.
	r.client = r.NewClient(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(8<<20))
	r.Admin = kadm.NewClient(r.client)
	t.Cleanup(r.deleteTopics)

	for _, option := range options {
		option(r)
	}
	r.ApplyTopics()
	if p.Database() != "" {
		r.openStore()
	}
	return r
}

// Upgrade edits, regenerates and builds the project, and does what an operator must
// before its first instance starts. Running instances go on, and StartReleased starts
// more of them.
func (r *Rig) Upgrade(edits ...project.Edit) {
	r.t.Helper()
	r.binary = r.build(r.project.Upgraded(edits...))
	r.ApplyTopics()
	if r.DB != nil {
		r.Run("migrate")
	}
}

func (r *Rig) build(p project.Project) string {
	r.t.Helper()
	binary, err := r.lab.Builder.Binary(p)
	r.must(err, "build "+p.Name)
	return binary
}

// NewClient returns a client that is closed with the test. It writes each
// record to the partition that the record names.
func (r *Rig) NewClient(options ...kgo.Opt) *kgo.Client {
	r.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.lab.Servers.Kafka.Brokers...),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}, options...)...)
	r.must(err, "create a client")
	r.t.Cleanup(client.Close)
	return client
}

// Run runs one of the service's commands, which must succeed, and returns its standard output.
func (r *Rig) Run(args ...string) []byte {
	r.t.Helper()
	return r.output(r.env, "", r.binary, args...)
}

func (r *Rig) output(env []string, stdin, program string, args ...string) []byte {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = env, strings.NewReader(stdin), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return stdout
}

// JSONLines decodes a command's output.
func JSONLines[T any](t testing.TB, text []byte) []T {
	t.Helper()
	var values []T
	for line := range bytes.Lines(text) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatalf("decode %q: %v", line, err)
		}
		values = append(values, v)
	}
	return values
}

// Await waits until check returns nil. Its error says what is still missing.
// The wait ends early if an instance exits without being told to.
func (r *Rig) Await(what string, check func(context.Context) error) {
	r.t.Helper()
	r.must(await.Until(r.t.Context(), patience, func(ctx context.Context) error {
		for _, in := range r.instances {
			if !in.ended && in.process.Exited() {
				return await.Hopeless(errors.New(in.Name + " exited by itself"))
			}
		}
		return check(ctx)
	}), "wait for "+what)
}

func (r *Rig) must(err error, doing string) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%s: %v", doing, err)
	}
}

func (r *Rig) path(name string) string { return filepath.Join(r.dir, name) }
