//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/specs"
)

// checkSameAs checks that the wizard ended by printing flags, and that they
// make the project that it made.
func (tty *terminal) checkSameAs(flags string) {
	tty.t.Helper()
	tty.expectExit(0)
	_, printed, _ := strings.Cut(tty.text(), "The same without questions:")
	if got := strings.Join(strings.Fields(strings.ReplaceAll(printed, `\`, "")), " "); got != "kgen new "+flags {
		tty.t.Fatalf("printed %q, want the flags %q", got, flags)
	}
	dir := tty.t.TempDir()
	succeed(tty.t, command(tty.t, dir, "sh", "-c", strings.TrimSpace(printed)))
	if snapshot(dir) != snapshot(tty.cmd.Dir) {
		tty.t.Error("the flags make another project than the wizard did")
	}
}

func TestWizardFromStartToEnd(t *testing.T) {
	tty := startTerminal(t, "new")
	tty.answer("Go module path", "not a module"+enter)
	tty.expect("cannot be the module path")
	tty.answer("Go module path", "example.com/orders"+enter)
	tty.answer("What does the service do?", "z")
	tty.answer("No choice matches", "\x7f"+enter)
	tty.answer("a crash repeats nothing", "?")
	tty.answer("A service can die", down+enter)
	tty.answer("Which database", enter)
	tty.answer("must stay in order?", enter)
	tty.answer("Topic", enter)
	tty.answer("as part of a database transaction?", enter)
	tty.answer("advanced options", enter)
	tty.expect("Profile: exactly-once-store")
	tty.expect("happens once")
	tty.expect("Write the project to orders?")
	if snapshot(tty.cmd.Dir) != "" {
		t.Error("it wrote before it was told to")
	}
	tty.send(enter)
	tty.expect("make demo")
	tty.checkSameAs("--module example.com/orders --semantics exactly-once --dedupe postgres")
	tty.neverSaid("no database remembers", "its only work", "an email is sent once", "Event types", "Schema file")
}

func TestWizardOffersAProducerOnlyWhatCanWork(t *testing.T) {
	tty := startTerminal(t, "new", "--module", "example.com/demo", "--ordering", "none")
	tty.answer("Service name", "sender"+enter)
	tty.answer("What does the service do?", down+enter)
	tty.answer("after a crash you resend", down+down+enter)
	tty.answer("Topic", "orders.v1"+enter)
	tty.answer("advanced options", "y"+enter)
	tty.answer("How are events encoded?", down+enter)
	tty.answer("spread over the partitions?", down+enter)
	tty.answer("compressed?", down+enter)
	tty.answer("Where does an event's id go?", "offset"+enter)
	tty.expect("a header or a field")
	tty.answer("Where does an event's id go?", "header:ce_id"+enter)
	tty.answer("Write the project", enter)
	tty.checkSameAs("--module example.com/demo --name sender --role producer --semantics at-most-once --partitioner round-robin --ordering none " +
		"--topic orders.v1 --codec bytes --compression zstd --id-from header:ce_id")
	tty.neverSaid("Go module path", "Which hash", "Kafka is away", "stay in order", "Consumer group", "outbox", "Skip repeats")
}

func TestWizardOffersAProducerBatches(t *testing.T) {
	tty := startTerminal(t, "new", "--module", "example.com/ledger", "--role", "producer", "--ordering", "key", "--topic", "t")
	tty.answer("send events in batches", down+enter)
	tty.answer("advanced options", enter)
	tty.expect("Profile: exactly-once-kafka")
	tty.answer("Write the project", enter)
	tty.checkSameAs("--module example.com/ledger --role producer --semantics exactly-once --ordering key --topic t")
	tty.neverSaid("Which database", "handler")
}

func TestWizardAsksForWhatAPresetNeeds(t *testing.T) {
	tty := startTerminal(t, "new", "--module", "example.com/orders", "--profile", "delayed", "--role", "processor", "--ordering", "key")
	tty.answer("Topic", enter)
	tty.answer("Topic for the results", "orders"+enter)
	tty.expect("collides")
	tty.answer("Topic for the results", "due"+enter)
	tty.answer("How long", "0s"+enter)
	tty.expect("missing --delay")
	tty.answer("How long", "45s"+enter)
	tty.answer("advanced options", "y"+enter)
	tty.answer("Service name", "timer"+enter)
	tty.answer("Consumer group", enter)
	tty.answer("encoded", enter)
	tty.answer("can never succeed", down+enter)
	tty.answer("while it keeps failing?", down+enter)
	tty.answer("first run begin", "latest"+enter)
	tty.answer("share the partitions", enter)
	tty.answer("one event or many", enter)
	tty.answer("the results spread", enter)
	tty.answer("Which hash", down+enter)
	tty.answer("compressed?", enter)
	tty.answer("Where is an event's id?", enter)
	tty.answer("Event types", enter)
	tty.answer("Write the project to timer", enter)
	tty.checkSameAs("--module example.com/orders --name timer --profile delayed --role processor --ordering key " +
		"--topic orders --output-topic due --on-failure block --retry durable --start latest --delay 45s --key-hash crc32")
}

func TestWizardOffersAStoreUnderAtLeastOnce(t *testing.T) {
	tty := startTerminal(t, "new", "--module", "example.com/mail", "--role", "consumer", "--ordering", "key", "--topic", "t")
	tty.answer("What may a crash do?", enter)
	tty.expect("an email is sent once")
	tty.answer("yes: in Redis", strings.Repeat(down, 4)+enter)
	tty.answer("advanced options", enter)
	tty.expect("Profile: deduplicated")
	tty.answer("Write the project", enter)
	tty.checkSameAs("--module example.com/mail --role consumer --semantics at-least-once --dedupe redis --ordering key --topic t")
}

func TestWizardOffersTheOutboxAndKeepsVersionsAndTheSpoolUnderAdvanced(t *testing.T) {
	given := "--module example.com/orders --name orders --role both --semantics exactly-once"
	rest := "--ordering partition --topic t --group g --codec json --on-failure block --start earliest --delay 0s --balancer range"
	tty := startTerminal(t, strings.Fields("new "+given+" "+rest)...)
	tty.answer("Which database", down+enter)
	tty.answer("as part of a database transaction?", down+enter)
	tty.answer("advanced options", "y"+enter)
	tty.answer("What tells a repeat", down+enter)
	tty.answer("while Kafka is away?", down+enter)
	tty.answer("spread over the partitions?", enter)
	tty.answer("Which hash", enter)
	tty.answer("compressed?", enter)
	tty.answer("Where is an event's id?", enter)
	tty.answer("Event types", enter)
	tty.expect("Profile: versioned")
	tty.answer("Write the project", enter)
	tty.checkSameAs(given + " --dedupe mysql --dedupe-by version --outbox mysql --spool disk " + rest)
	tty.neverSaid("outbox table in Postgres", "whatever the key", "keeps failing")
}

func TestWizardAsksForSeveralTopicsAndTheirEvents(t *testing.T) {
	given := "--name pay --role consumer --semantics exactly-once --dedupe postgres"
	rest := "--group g --codec json --on-failure block --start earliest --delay 0s --balancer range"
	tty := startTerminal(t, strings.Fields("new --dedupe-by id --ordering key --compression lz4 "+given+" "+rest)...)
	tty.answer("Go module path", "example.com/pay"+enter)
	tty.answer("Topic", "orders, refunds"+enter)
	tty.answer("orders: Event types", "a.b, AB"+enter)
	tty.expect("the same name in Go")
	tty.answer("orders: Event types", "Placed, Cancelled"+enter)
	tty.answer("orders: Where is an event's type?", enter)
	tty.answer("orders: Types to ignore", "others"+enter)
	tty.answer("refunds: Event types", enter)
	tty.answer("advanced options", "y"+enter)
	tty.answer("also sends to", "audit"+enter)
	tty.answer("while it keeps failing?", enter)
	tty.answer("one event or many", down+enter)
	tty.answer("as part of a database transaction?", down+enter)
	tty.answer("Which Go API", down+enter)
	tty.answer("spread over the partitions?", enter)
	tty.answer("Which hash", enter)
	tty.answer("Where is an event's id?", enter)
	tty.answer("Does orders differ", enter)
	tty.answer("Does refunds differ", "y"+enter)
	tty.answer("refunds: How are events encoded?", enter)
	tty.answer("refunds: Where is an event's id?", "func"+enter)
	tty.answer("refunds: Which events must stay in order?", down+enter)
	tty.answer("refunds: What happens", enter)
	tty.answer("Write the project", enter)
	tty.checkSameAs("--module example.com/pay " + given + " --dedupe-by id --outbox postgres --ordering key --topic orders --topic refunds --output-topic audit " + rest +
		" --compression lz4 --handler batch --sql-api pgx --input orders:events=Placed,Cancelled --input orders:ignore=others" +
		" --input refunds:id-from=func --input refunds:ordering=none")
}

func TestWizardAsksForASchemaOnlyIfTheCodecNeedsOne(t *testing.T) {
	given := "--role producer --semantics at-most-once --ordering key --topic orders --codec avro"
	tty := startTerminal(t, strings.Fields("new "+given)...)
	tty.answer("Go module path", "example.com/orders"+enter)
	tty.answer("Schema file", "order.avsc"+enter)
	tty.expect("cannot be found")
	tty.answer("Schema file", enter)
	tty.answer("advanced options", enter)
	tty.answer("Write the project", enter)
	tty.expect("Put your own fields in schemas/deposit.avsc")
	tty.checkSameAs("--module example.com/orders " + given)
}

func TestWizardExplainsEveryKindOfQuestion(t *testing.T) {
	for name, keys := range map[string]string{"alone": "?", "with Enter": "?" + enter} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tty := startTerminal(t, "new", "--semantics", "at-most-once", "--ordering", "key")
			for _, step := range []struct{ prompt, help, answer string }{
				{"Go module path", "Where the code will live", "example.com/orders"},
				{"What does the service do?", "A topic is a named log", down},
				{"Topic", "It need not exist yet", "t"},
				{"advanced options", "They are:", ""},
				{"Write the project", "Nothing that is there is lost", ""},
			} {
				tty.answer(step.prompt, keys)
				tty.expect(step.help)
				tty.answer(step.prompt, step.answer+enter)
			}
			tty.checkSameAs("--module example.com/orders --role producer --semantics at-most-once --ordering key --topic t")
		})
	}
}

func TestEveryQuestionOfTheWizardHasHelp(t *testing.T) {
	for _, q := range append(specs.Form().Questions(), specs.Form().InputQuestions()...) {
		if q.Prompt != "" && q.Help == "" {
			t.Errorf("? shows nothing for %s", q.Key)
		}
	}
}

func TestWizardIgnoresKeysThatItDoesNotKnow(t *testing.T) {
	// Alt with an arrow in three dialects, Ctrl+Right, F5, Alt+b.
	const strange = "\x1b[1;3D\x1b\x1b[C\x1b[3D\x1b[1;5C\x1b[15~\x1bb"
	tty := startTerminal(t, "new", "--ordering", "key", "--topic", "t")
	tty.answer("Go module path", "example.com/"+strange+"orders"+enter)
	tty.answer("What does the service do?", strange+enter)
	tty.answer("What may a crash do?", strange+enter)
	tty.answer("Skip repeats", strange+enter)
	tty.answer("as part of a database transaction?", strange+enter)
	tty.answer("advanced options", strange+enter)
	tty.answer("Write the project", enter)
	tty.checkSameAs("--module example.com/orders --semantics at-least-once --ordering key --topic t")
}

func TestLeavingTheWizardWritesNothing(t *testing.T) {
	for name, keys := range map[string]string{"Ctrl-C": "\x03", "Ctrl-D": "\x04"} {
		t.Run(name, func(t *testing.T) {
			tty := startTerminal(t, "new", "--module", "example.com/orders", "--role", "both")
			tty.answer("What may a crash do?", keys)
			tty.expect("nothing was written")
			tty.expectExit(exitBadInput)
		})
	}
	t.Run("declined", func(t *testing.T) {
		tty := startTerminal(t, "new", "--module", "example.com/orders", "--role", "both", "--ordering", "key", "--topic", "t")
		tty.answer("What may a crash do?", enter)
		tty.answer("Skip repeats", enter)
		tty.answer("as part of a database transaction?", enter)
		tty.answer("advanced options", enter)
		tty.answer("Write the project", "n"+enter)
		tty.expectExit(exitBadInput)
	})
}

func TestWizardStaysAway(t *testing.T) {
	for name, c := range map[string]struct {
		args   []string
		want   string
		status int
	}{
		"from complete flags":         {minimal, "Wrote", 0},
		"from flags that cannot work": {[]string{"new", "--role", "producer", "--delay", "1m"}, "a producer reads none", exitBadInput},
		"from JSON":                   {[]string{"new", "--json"}, `"missing"`, exitBadInput},
	} {
		t.Run(name, func(t *testing.T) {
			tty := startTerminal(t, c.args...)
			tty.expect(c.want)
			tty.expectExit(c.status)
			tty.neverSaid("Answer a few questions")
		})
	}
}

func TestWizardOffersAPackageAndTheTeamsProfiles(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/shop\n"), 0o666))
	must(t, os.CopyFS(filepath.Join(dir, "team"), os.DirFS(filepath.Join(platformDocs, "profiles"))))
	tty := startTerminalIn(t, dir, "new", "--profiles", "team", "--role", "consumer", "--ordering", "key", "--topic", "t")
	tty.answer("inside a Go module", enter)
	tty.answer("Folder of the package", "."+enter)
	tty.expect("a folder of its own")
	tty.answer("Folder of the package", "internal/books"+enter)
	tty.answer("Money movements", enter)
	tty.answer("Prefix of its", "books"+enter)
	tty.answer("Team that is paged", enter)
	tty.answer("How soon an outage", enter)
	tty.answer("advanced options", enter)
	tty.answer("Write the project to internal/books?", enter)
	tty.expect("books.ConfigFromEnv")
	tty.expect("kgen new internal/books --profiles team --layout package")
	tty.expectExit(0)
	tty.neverSaid("Go module path", "What may a crash do")
	succeed(t, command(t, dir, "kgen", "regen", "--check", "internal/books"))
}

func TestWizardAsksWhatAPolicyWants(t *testing.T) {
	team := t.TempDir()
	must(t, os.WriteFile(filepath.Join(team, "policy.yaml"), []byte(`
vars:
  - {key: owner, summary: Owning team, pattern: '[a-z]+'}
  - {key: tier, summary: "How urgent?", allowed: [low, high], default: low}
  - {key: region, summary: Region, default: eu}
  - {key: note, summary: Note, default: ""}
answers:
  - {key: profile, allowed: [strict-order, at-most-once], reason: Reviewed.}
  - {key: module, pattern: 'acme\.com/.+', reason: Ours.}
  - {key: name, pattern: '[a-z]+', reason: Short.}
  - {key: topic, pattern: 'acme\..+', reason: ACLs go by prefix.}
  - {key: group, pattern: 'g-.+', reason: Quotas.}
  - {key: dead-letter-topic, pattern: '.+\.dlq', reason: Alerts.}
`), 0o666))
	tty := startTerminal(t, "new", "--profiles", team, "--role", "consumer")
	tty.answer("Go module path", "example.com/pay2"+enter)
	tty.expect("the policy refuses the module")
	tty.answer("Go module path", "acme.com/pay2"+enter)
	tty.answer("Service name", "pay"+enter)
	tty.answer("Which of your team's profiles?", enter)
	tty.expect("ACLs go by prefix")
	tty.answer("Topic", "acme.a, b"+enter)
	tty.expect("refuses the topic b")
	tty.answer("Topic", "acme.a"+enter)
	tty.answer("Consumer group", "g-pay"+enter)
	tty.answer("Name of the dead-letter topic", "{topic}.dead"+enter)
	tty.expect("acme.a.dead")
	tty.answer("Name of the dead-letter topic", "{topic}.dlq"+enter)
	tty.answer("Owning team", enter)
	tty.expect("needs an answer")
	tty.answer("Owning team", "Depot"+enter)
	tty.expect("must match")
	tty.answer("Owning team", "depot"+enter)
	tty.answer("How urgent?", down+enter)
	tty.answer("Region", enter)
	tty.answer("Note (optional)", enter)
	tty.answer("advanced options", enter)
	tty.answer("Write the project", enter)
	tty.checkSameAs("--profiles " + team + " --module acme.com/pay2 --name pay --profile strict-order --role consumer --topic acme.a --group g-pay " +
		"--dead-letter-topic {topic}.dlq --var owner=depot --var tier=high")
	tty.neverSaid("(none)")
}
