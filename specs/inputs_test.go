package specs_test

import (
	"fmt"
	"go/token"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const commentedInputs = `# yaml-language-server: $schema=.kgen/kgen.schema.json
# Owned by payments.

version: 2
module: example.com/payments
role: processor
# What we read.
inputs: # two so far
  # From the shop.
  - topic: orders # the busy one
    type-from: field:meta.type
    # Agreed in May.
    events: [OrderPlaced, order.cancelled] # more to come
    ignore:
      # Only analytics wants these.
      - OrderViewed
      - "404" # a legacy type
  # From support.
  - topic: refunds
    events: [Refunded]
    ignore: others
    ordering: none # they commute
outputs:
  - topic: ledger # the default
  - topic: audit
set:
  consumer.workers: 8
`

func readAnswers(t *testing.T, text string) questions.AnswersFile {
	t.Helper()
	file, err := specs.Form().ReadAnswers(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return file
}

func TestInputsAreWrittenBackWithTheirComments(t *testing.T) {
	file := readAnswers(t, commentedInputs)
	if got := file.Answers["orders:ignore"]; got != "OrderViewed,404" || file.Answers["output-topic"] != "ledger,audit" {
		t.Errorf("read %v", file.Answers)
	}
	if got, err := specs.Form().EncodeAnswers(file, file.Answers); err != nil || string(got) != commentedInputs {
		t.Errorf("written back as\n%s%v", got, err)
	}
}

func TestOneTopicBecomesAnEntryWithItsComment(t *testing.T) {
	file := readAnswers(t, "role: both\n# Ours.\ntopic: orders # since 2020\n")
	got, err := specs.Form().EncodeAnswers(file, file.Answers.With(questions.Answers{"topic": "orders,refunds"}))
	if want := "version: 2\nrole: both\ninputs:\n  # Ours.\n  - topic: orders # since 2020\n  - topic: refunds\n"; err != nil || !strings.HasSuffix(string(got), want) {
		t.Errorf("got\n%s%v", got, err)
	}
}

func TestInputsAreReadAsPeopleTypeThem(t *testing.T) {
	two := questions.Answers{"topic": "orders,refunds"}
	typed := questions.Answers{"topic": "orders", "orders:events": "A,B"}
	for text, want := range map[string]questions.Answers{
		"inputs: [orders, refunds]":                                  two,
		"inputs: orders, refunds":                                    two,
		"Inputs:\n- orders\n- Topic: refunds":                        two,
		"topic: [orders, refunds]":                                   two,
		"topic: orders, refunds, orders,":                            two,
		"inputs: [orders, refunds]\ntopic: orders\nversion: 1":       two,
		"inputs:\n  - events: A, B\n    topic: orders":               typed,
		"inputs:\n  topic: orders\n  events:\n  - A\n  - B\n  - A":   typed,
		`{"inputs": [{"topic": "orders", "events": ["A", " B "]}]}`:  typed,
		"inputs: [{topic: a.b, events: A, On_Failure: Block}]":       {"topic": "a.b", "a.b:events": "A", "a.b:on-failure": "block"},
		"inputs:\n  - topic: a\n    type-from: 'Header: Event-Type'": {"topic": "a", "a:type-from": "header:Event-Type"},
		"outputs: [ledger, audit]\noutput-topic: ledger":             {"output-topic": "ledger,audit"},
	} {
		if got := readAnswers(t, text).Answers; !maps.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestBadInputsAreRefusedWithTheCause(t *testing.T) {
	const entry = "inputs:\n  - topic: orders\n"
	var many []string
	for i := range 33 {
		many = append(many, fmt.Sprint("t", i))
	}
	for text, want := range map[string]string{
		"topic: old\n" + entry:                               `line 2: inputs takes the place of "topic:", and does not list its old`,
		"output-topic: audit\noutputs: [ledger, audit]":      "the first",
		entry + "  - topic: orders\n":                        "line 3: inputs: the topic orders is listed twice",
		entry + "    topic: refunds\n":                       "two topics",
		entry + "  - events: [A]\n":                          "line 3: inputs: expected entries that each name a topic",
		"inputs:\n  - topic: a, b\n    events: [A]\n":        "line 2: inputs: an entry has two topics",
		"inputs:\n  orders:\n    events: [A]\n":              `such as "- topic: orders"`,
		"inputs:\n":                                          "line 1: inputs: expected entries",
		"inputs: []\n":                                       "line 1: inputs: expected entries",
		entry + "events: [A]\n":                              "line 3: events belongs to one topic",
		entry + "    event: [A]\n":                           `line 3: unknown key "event": did you mean events?`,
		entry + "    group: g\n":                             "line 3: group is for the whole service",
		entry + "    events: []\n":                           "line 3: orders:events: the list is empty",
		entry + "    events: [A]\n    events: [B]\n":         "line 4: orders:events is given twice",
		entry + "    events: A B\n":                          "a comma between two types",
		entry + "    events: ['a\"b']\n":                     "cannot be an event type",
		entry + "    events: [---]\n":                        "needs a letter or a digit",
		entry + "    events: " + strings.Repeat("a", 101):    "100 bytes",
		entry + "    ignore: Others\n":                       "in lower case",
		entry + "    type-from: schema:a\n":                  "not a source of types",
		entry + "    type-from: type\n":                      "use header:NAME, field:PATH or schema",
		"outputs:\n  - topic: ledger\n    ordering: none\n":  "line 3: only an input has its own ordering",
		"inputs: [" + strings.Join(many, ", ") + "]":         "limit of 32",
		entry + "    ordering: [key, none]\n":                "expected a single value",
		entry + "    events:\n      - A:\n          x: y\n":  "item 1: expected a single value",
		"inputs:\n  - topic: orders\n  - topic: my refunds ": "line 3: inputs: \"my refunds\" cannot be a topic",
	} {
		if _, err := specs.Form().ReadAnswers(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestGoName(t *testing.T) {
	for text, want := range map[string]string{
		"OrderPlaced": "OrderPlaced", "order.placed": "OrderPlaced", "ORDER_PLACED": "OrderPlaced", "HTTPCallMade": "HTTPCallMade",
		"com.acme.order.v1": "ComAcmeOrderV1", "2fa/sent": "X2faSent", "größe.geändert": "GrößeGeändert", "注文": "X注文", "e\u0301te": "Ete",
	} {
		if got := specs.GoName(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if name := specs.GoName(rapid.String().Draw(t, "text")); !token.IsIdentifier(name) || !token.IsExported(name) {
			t.Fatalf("%q is not an exported identifier", name)
		}
	})
}
