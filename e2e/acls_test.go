//go:build ecosystem

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
)

// TestEcosystemACLs runs each command with exactly the ACLs that it prints, and then without
// each of them. It also revokes them from a running service.
func TestEcosystemACLs(t *testing.T) {
	kafka, err := servers.StartSecureKafka(t.Context(), os.Getenv(servers.KafkaLibsVar))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Stop)
	batches := project.Project{Name: "acls-batches", Flags: "--semantics exactly-once --role producer --topic ledger"}
	t.Run("new cluster", func(t *testing.T) { // where the audit reads the brokers' settings, as no transaction has run
		s := restricted{binary: binaryOf(t, batches), account: newAccount(t, kafka, "auditor"), newCluster: true}
		s.env = s.account.env
		s.command(t, "topics check", "it will be created with", "--json")
	})
	const logLine = `a.log.InfoContext(ctx, "handled"`
	for _, s := range []restricted{
		{
			Project: project.Project{Name: "acls-retries", Flags: "--semantics at-least-once --retry durable --dead-letter-topic dlq.{topic}", Edits: []project.Edit{
				{File: "internal/app/handler.go", Old: logLine, New: "if msg.Value.Account == \"closed\" {\nreturn errors.New(\"not yet\")\n}\n" + logLine},
			}},
			inputs: []string{"parcels"}, env: []string{"KAFKA_TOPIC=parcels"},
		},
		{
			Project: project.Project{Name: "acls-transactions", Flags: "--profile exactly-once-kafka --topic claims,refunds --output-topic payouts"},
			inputs:  []string{"claims", "eu.refunds"}, output: "payouts", env: []string{"KAFKA_TOPIC_REFUNDS=eu.refunds", "KAFKA_TRANSACTIONAL_ID=it's $(one)"},
		},
		{
			Project: project.Project{Name: "acls-store", Flags: "--semantics exactly-once --dedupe sqlite --role processor --topic fares --output-topic totals"},
			inputs:  []string{"fares"}, output: "totals", env: []string{"DATABASE_URL=sqlite:" + filepath.Join(t.TempDir(), "store.db")},
		},
		{
			Project: project.Project{Name: "acls-outputs", Flags: "--semantics at-least-once --role processor --topic scans --output-topic sorted"},
			inputs:  []string{"scans"}, output: "sorted",
		},
		{
			Project: project.Project{Name: "acls-once", Flags: "--semantics at-most-once --role processor --topic pings --output-topic pongs"},
			inputs:  []string{"pings"}, output: "pongs",
		},
		{Project: batches},
	} {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			s.binary, s.account = binaryOf(t, s.Project), newAccount(t, kafka, s.Name)
			s.env = slices.Concat(s.env, s.account.env, []string{"KAFKA_GROUP=" + s.Name, "KAFKA_SESSION_TIMEOUT=6s"})
			s.test(t)
		})
	}
}

// restricted is a service whose account has only what acls prints.
type restricted struct {
	project.Project
	inputs []string // none for a producer
	output string
	env    []string

	binary     string
	account    *account
	good, bad  int  // records sent
	newCluster bool // Kafka has not yet created its own topics
}

const aDeposit = `{"account":"a1","amount":100}`

func (s *restricted) deadLetters() bool {
	return s.inputs != nil && s.Flag("semantics") != "at-most-once"
}

func (s *restricted) test(t *testing.T) {
	if s.Store() != "" {
		s.succeeds(t, "", "migrate")
	}
	// Each line of a script starts a JVM, so these are short ones that have every kind of line between them.
	if commands, found := map[string]string{"acls-batches": "operator", "acls-once": "lag"}[s.Name]; found {
		s.account.runScript(t, s.succeeds(t, "", "acls", "--for", commands, "--principal", "User:"+s.Name), s.needs(t, commands))
	}

	apply := []string{"topics", "apply", "--replication-factor", "1"}
	for _, removed := range s.needs(t, "topics apply") {
		s.account.set(t, without(s.needs(t, "topics apply"), removed))
		if ran := execute(t, s.env, "", s.binary, apply...); ran.status != 1 || !removed.isNamedIn(ran.stderr) {
			t.Errorf("topics apply without %v: %v", removed, ran)
		}
		s.account.deleteTopics(t, s.needs(t, "topics apply"))
	}
	s.account.set(t, s.needs(t, "topics apply"))
	s.succeeds(t, "", apply...)

	s.runs(t)
	s.command(t, "topics check", "replicas need as many brokers")
	if s.output == "" {
		s.command(t, "produce", "acknowledged")
	} else {
		s.command(t, "sample", "sent to")
	}
	if s.inputs == nil {
		return
	}
	if s.RetriesDurably() {
		s.command(t, "retries list", `"key":"closed"`)
		s.command(t, "retries now", "due now: 1", "--all")
	}
	if s.deadLetters() {
		s.command(t, "dlq list", "not JSON")
		s.command(t, "dlq replay", `"handled":1`, "--since", "2020-01-01T00:00:00Z") // a selection writes receipts
		s.command(t, "dlq discard", `"discarded":`, "--yes")
		s.command(t, "rewind --dead-letters", "has been moved", "--to", "earliest", "--yes")
	}
	s.command(t, "lag", "behind")
	s.command(t, "rewind", "has been moved", "--to", "earliest", "--yes")
}

func (s *restricted) succeeds(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	ran := execute(t, s.env, stdin, s.binary, args...)
	if ran.status != 0 || complaint.MatchString(ran.String()) && args[0] != "acls" {
		t.Fatalf("%s: %v", args, ran)
	}
	return ran.stdout
}

func (s *restricted) needs(t *testing.T, commands string) []permission {
	t.Helper()
	needed := parsePermissions(t, s.succeeds(t, "", "acls", "--json", "--for", commands))
	if commands == "rewind" { // which also stands for rewind --dead-letters
		needed = slices.DeleteFunc(needed, func(p permission) bool { return !slices.Contains(p.Commands, commands) })
	}
	return needed
}

// command requires a command to print want with exactly its ACLs, and to name each that it lacks.
func (s *restricted) command(t *testing.T, name, want string, flags ...string) {
	t.Helper()
	run := func() (printed string) {
		choices := [][]string{nil}
		if len(s.inputs) > 1 && (name == "sample" || strings.HasPrefix(name, "rewind")) {
			choices = [][]string{{"--topic", s.inputs[0]}, {"--topic", s.inputs[1]}}
		}
		for _, choice := range choices {
			printed += execute(t, s.env, aDeposit+"\n", s.binary, slices.Concat(strings.Fields(name), flags, choice)...).String()
		}
		return printed
	}
	t.Log(name)
	needed := s.needs(t, name)
	s.account.set(t, needed)
	if printed := run(); !strings.Contains(printed, want) || complaint.MatchString(printed) {
		t.Errorf("%s with its ACLs does not print %s, or complains: %s", name, want, printed)
	}
	for _, removed := range needed {
		if !s.newCluster && removed.Type == "cluster" && removed.Operation == "DescribeConfigs" || s.newCluster && removed.Type != "cluster" {
			continue // the other kind of cluster has that case
		}
		s.account.set(t, without(needed, removed))
		if printed := run(); !removed.isNamedIn(printed) {
			t.Errorf("%s without %v does not name it: %s", name, removed, printed)
		}
	}
}

const wholeLog = 1 << 20

func (s *restricted) start(t *testing.T, env ...string) *proc.Process {
	t.Helper()
	cmd := exec.Command(s.binary, "run")
	cmd.Env = slices.Concat(s.env, env)
	running, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.Kill)
	return running
}

func stopRestricted(running *proc.Process) {
	_ = running.Signal(syscall.SIGTERM) // it may have exited
	<-running.Done()
}

func awaitOf(t *testing.T, running *proc.Process, what string, holds func(log string) bool) {
	t.Helper()
	err := await.Until(t.Context(), 2*time.Minute, func(context.Context) error {
		if !holds(running.Tail(wholeLog)) {
			return errors.New(running.Tail(15))
		}
		return nil
	})
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// send writes a good record and a bad one to each input.
func (s *restricted) send(t *testing.T) {
	for _, topic := range s.inputs {
		s.good, s.bad = s.good+1, s.bad+1
		key := fmt.Sprint("good", s.good)
		s.account.produce(t, topic, key, strings.Replace(aDeposit, "a1", key, 1)) // an output's key is the account
		s.account.produce(t, topic, fmt.Sprint("bad", s.bad), "not JSON")
	}
}

// awaitOutcomes waits until each good record has an output, and each bad one a dead letter.
func (s *restricted) awaitOutcomes(t *testing.T, running *proc.Process, skipped int) {
	t.Helper()
	count := func(records []*kgo.Record, prefix string) int {
		var keys []string
		for _, r := range records {
			if strings.HasPrefix(string(r.Key), prefix) {
				keys = append(keys, string(r.Key))
			}
		}
		// Outside a Kafka transaction, a dead letter or an output may repeat.
		if slices.Sort(keys); s.Flag("semantics") == "at-least-once" || s.Store() != "" {
			keys = slices.Compact(keys)
		}
		return len(keys)
	}
	all := s.needs(t, "topics apply")
	awaitOf(t, running, fmt.Sprintf("the outcomes of %d good and %d bad records", s.good, s.bad), func(log string) bool {
		var letters []*kgo.Record
		for _, p := range all {
			if p.Operation == "Create" && (strings.HasSuffix(p.Name, ".dlt") || strings.HasPrefix(p.Name, "dlq.")) {
				letters = append(letters, s.account.read(t, p.Name)...)
			}
		}
		if n := count(letters, "good"); n > skipped {
			t.Fatalf("%d good records are dead letters, want %d:\n%s", n, skipped, running.Tail(20))
		}
		if s.deadLetters() && count(letters, "bad") != s.bad {
			return false
		}
		if s.output == "" {
			return strings.Contains(log, fmt.Sprintf(`"key":"good%d"`, s.good))
		}
		return count(s.account.read(t, s.output), "good") == s.good-skipped
	})
}

func (s *restricted) runs(t *testing.T) {
	needed := s.needs(t, "run")
	s.account.set(t, needed)
	var skip []string
	if s.deadLetters() { // a letter that a replay can handle
		skip = []string{"KAFKA_SKIP=" + s.inputs[0] + ":0:0"}
	}
	s.send(t)
	if s.RetriesDurably() {
		s.account.produce(t, s.inputs[0], "closed", `{"account":"closed","amount":1}`)
	}
	running := s.start(t, skip...)
	awaitOf(t, running, "the audit", func(log string) bool { return strings.Contains(log, "cluster checked") })
	if s.send(t); s.inputs != nil {
		s.awaitOutcomes(t, running, len(skip))
	}
	if s.RetriesDurably() {
		awaitOf(t, running, "a record to be set aside", func(string) bool {
			s.send(t) // it is only set aside while others succeed
			return strings.Contains(s.succeeds(t, "", "retries", "list"), "closed")
		})
		s.awaitOutcomes(t, running, len(skip))
	}
	if stopRestricted(running); running.ExitCode() != 0 || complaint.MatchString(running.Tail(wholeLog)) {
		t.Fatalf("run with its ACLs:\n%s", running.Tail(wholeLog))
	}

	for _, removed := range needed {
		s.account.set(t, without(needed, removed))
		running := s.start(t)
		awaitOf(t, running, fmt.Sprint("run to name ", removed), removed.isNamedIn)
		stopRestricted(running)
	}
	if s.account.set(t, needed); s.inputs == nil {
		return
	}
	for _, revoked := range needed {
		if (revoked.Operation == "Read" || revoked.Operation == "Write") && (s.deadLetters() || revoked.Name == s.output) {
			s.outlastsRevoking(t, needed, revoked, len(skip))
		}
	}
}

func (s *restricted) outlastsRevoking(t *testing.T, needed []permission, revoked permission, skipped int) {
	t.Log("revoking", revoked)
	running := s.start(t)
	s.send(t)
	s.awaitOutcomes(t, running, skipped)
	s.account.set(t, without(needed, revoked))
	s.send(t)
	awaitOf(t, running, fmt.Sprint("the log to name the revoked ", revoked), revoked.isNamedIn)
	if !s.deadLetters() { // it would skip every record
		awaitOf(t, running, "it to exit", func(string) bool { return running.Exited() })
		return
	}
	s.account.set(t, needed)
	// A service stops if it loses its group, its transactional id or its retry topic.
	if revoked.Type != "topic" || strings.HasSuffix(revoked.Name, ".retry") {
		stopRestricted(running)
		running = s.start(t)
	}
	s.send(t)
	s.awaitOutcomes(t, running, skipped)
	stopRestricted(running)
}
