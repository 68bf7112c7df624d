package profiles_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const inPostgres = " semantics=exactly-once dedupe=postgres "

// twoInputs returns answers for orders and refunds, with changes that are written as "key=value key=value".
func twoInputs(changes string) questions.Answers {
	answers := questions.Answers{"module": "example.com/pay", "semantics": "at-least-once", "role": "consumer", "topic": "orders,refunds"}
	for pair := range strings.FieldsSeq(changes) {
		key, value, _ := strings.Cut(pair, "=")
		answers = answers.With(questions.Answers{key: value})
	}
	return answers
}

func resolveTwo(t *testing.T, changes string) specs.Spec {
	t.Helper()
	spec, err := profiles.Resolve(twoInputs(changes))
	if err != nil {
		t.Fatalf("%s: %v", changes, err)
	}
	return spec
}

func TestAnInputsAnswersImplyValuesForItAlone(t *testing.T) {
	for changes, want := range map[string]string{
		"":                      "dead-letter 6 fail, dead-letter 6 fail",
		"orders:ordering=total": "block 1 fail, dead-letter 6 fail",
		"orders:ordering=total topic.partitions=12": "block 1 fail, dead-letter 12 fail",
		"ordering=total refunds:ordering=key":       "block 1 fail, dead-letter 6 fail",
		"ordering=total on-failure=dead-letter":     "dead-letter 1 fail, dead-letter 1 fail",
		"orders:id-from=key":                        "dead-letter 6 skip, dead-letter 6 fail",
		"id-from=key orders:id-from=func":           "dead-letter 6 fail, dead-letter 6 skip",
		"orders:id-from=key dedupe.mismatch=fail":   "dead-letter 6 fail, dead-letter 6 fail",
		"dedupe.mismatch=skip":                      "dead-letter 6 skip, dead-letter 6 skip",
		"topic=orders orders:id-from=key":           "dead-letter 6 skip",
	} {
		spec := resolveTwo(t, inPostgres+changes)
		var got []string
		for _, in := range spec.Inputs {
			settings := spec.For(in).Settings
			got = append(got, fmt.Sprint(in.OnFailure, " ", settings.Topic.Partitions, " ", settings.Dedupe.Mismatch))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", changes, got, want)
		}
	}
}

func TestRoutes(t *testing.T) {
	for changes, want := range map[string]string{
		"topic=orders":                           "Orders*",
		"topic=refunds refunds:id-scope=topic":   "Refunds",
		"orders:id-scope=group":                  "Orders* Refunds",
		"orders:events=a.b,C refunds:events=C,D": "AB C D",
		"topic=app,orders orders:events=Deposit": "AppEvent DepositEvent",
	} {
		var got []string
		for _, r := range resolveTwo(t, changes).Routes() {
			if r.Original {
				r.GoName += "*"
			}
			got = append(got, r.GoName)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", changes, got, want)
		}
	}
}

func checkRefused(t *testing.T, catalog *profiles.Catalog, changes, want string) {
	t.Helper()
	answers := twoInputs(changes)
	_, err := catalog.Resolve(answers)
	refusal, ok := errors.AsType[*specs.Refusal](err)
	if !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want a refusal with %q", changes, err, want)
	} else if _, err := catalog.Resolve(answers.With(refusal.Instead)); len(refusal.Instead) > 0 && err != nil {
		t.Errorf("%s: the nearest choice fails too: %v", changes, err)
	}
}

func TestEveryRuleHoldsForEachInput(t *testing.T) {
	var types []string
	for i := range 130 {
		types = append(types, fmt.Sprint("T", i))
	}
	many := questions.List(types...)
	for changes, want := range map[string]string{
		"refunds:on-failure=skip":                                      "use --input refunds:on-failure=dead-letter",
		"topic=orders orders:on-failure=skip":                          "use --input orders:on-failure=dead-letter",
		"semantics=at-most-once refunds:on-failure=block":              "input refunds: at-most-once",
		"profile=strict-order refunds:ordering=key":                    "needs --input refunds:ordering=total",
		"role=both partitioner=random refunds:ordering=key":            "input refunds: --partitioner random",
		"role=producer refunds:id-from=func":                           "input refunds: a producer must",
		"role=producer refunds:events=A":                               "a producer reads none",
		"role=both spool=disk":                                         "a spool holds the events of one topic",
		"refund:events=A":                                              "did you mean refunds?",
		"audit:events=A":                                               "use --topic orders --topic refunds --topic audit",
		"orders:ignore=A":                                              "lists no events",
		"orders:events=A orders:ignore=A,others":                       "use --input orders:ignore=others",
		"orders:id-scope=group refunds:id-scope=group":                 "both have id-scope group",
		"orders:events=order.placed,OrderPlaced":                       "the same name in Go",
		"orders:events=OrderPlaced,Orderplaced":                        "the same name in Go",
		"orders:events=refunds":                                        "the event type refunds and the topic refunds",
		"orders:events=IDOfRefunds":                                    "the same name in Go",
		"orders:events=A refunds:events=A refunds:codec=bytes":         "need the same codec",
		"orders:events=A refunds:events=A orders:id-from=func":         "both need id-from func",
		"orders:events=" + many + " refunds:events=" + many:            "the limit is 256",
		"topic=a.b,a_b":                                                "collides",
		"topic=a-b output-topic=c,A.B":                                 "share the variable KAFKA_TOPIC_A_B",
		"topic=aB,a-b":                                                 "share the Go constant TopicAB",
		"topic=orders,orders.pay.dlt":                                  "collides with the dead-letter topic for orders",
		"output-topic=ledger,refunds":                                  "collides with the topic refunds",
		"output-topic=refunds.pay.pos":                                 "positions for refunds",
		"topic=orders," + strings.Repeat("t", 245):                     "Kafka allows 249",
		"topic=orders," + strings.Repeat("t", 101):                     "limit of 100",
		"outbox=postgres":                                              "without an output topic",
		inPostgres + "handler=batch dedupe-by=version":                 "use --handler record",
		"sql-api=pgx dedupe=mysql":                                     "only with Postgres",
		"consumer.batch_wait=1s":                                       "--handler batch",
		"ordering=total topic.partitions=3":                            "must be 1",
		"output-topic=ledger partitioner=custom key-hash=crc32":        "hashes keys",
		"role=both output-topic=ledger":                                "only a processor or a consumer",
		"role=producer handler=batch":                                  "a producer reads none",
		inPostgres + "output-topic=ledger outbox=mysql sql-api=pgx":    "one SQL database",
		"semantics=at-most-once output-topic=ledger outbox=postgres":   "may send an event twice",
		"semantics=at-least-once output-topic=ledger producer.acks=1 ": "must be all",
	} {
		checkRefused(t, profiles.Builtin(), changes, want)
	}
}

func TestAPolicyHoldsForEachInput(t *testing.T) {
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(`
answers:
  - {key: codec, locked: json, reason: We read JSON.}
settings:
  - {key: dedupe.mismatch, min: fail, reason: Drop nothing.}
  - {key: topic.partitions, min: 3, reason: Spread the load.}
  - {key: consumer.workers, when: {on-failure: block}, max: 4, reason: Go slowly.}
`), 0o666)
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := profiles.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	checkRefused(t, catalog, "refunds:codec=bytes", "input refunds: the policy allows only --codec json")
	checkRefused(t, catalog, "topic=orders orders:codec=bytes", "the policy allows only --codec json")
	checkRefused(t, catalog, "refunds:ordering=total", "input refunds: the policy has topic.partitions at least 3")
	checkRefused(t, catalog, "refunds:on-failure=block consumer.workers=5", "at most 4")
	spec, err := catalog.Resolve(twoInputs(inPostgres + "refunds:id-from=key refunds:on-failure=block"))
	if err != nil || spec.Inputs[1].SkipsMismatch || spec.Settings.Consumer.Workers != 4 {
		t.Errorf("got %+v with %d workers, %v", spec.Inputs, spec.Settings.Consumer.Workers, err)
	}
}

func TestTheGuaranteeIsTrueOfEachInput(t *testing.T) {
	for _, c := range []struct {
		changes     string
		says, never []string
	}{
		{"", []string{"no order across topics", "\nA record that fails for good is stored in the topic `TOPIC.pay.dlt`"}, []string{"For `", " send "}},
		{"refunds:ordering=none refunds:on-failure=block",
			[]string{"For `orders`: Records with the same key", "For `refunds`: No order is promised", "For `orders`: A record that fails for good is stored in the topic `orders.pay.dlt`"},
			[]string{"\nRecords with the same key", "\nNo order is promised"}},
		{inPostgres + "orders:id-from=key refunds:id-from=func",
			[]string{"own set of ids", "For `orders`: Each key takes effect once", "For `refunds`: A record whose id is already stored is a repeat only if", "For `refunds`: Your id function"},
			[]string{"`id` header"}},
		{"orders:events=A refunds:events=B refunds:ignore=others refunds:type-from=field:t",
			[]string{"For `orders`: A record's type is its `type` header", "neither handled nor ignored", "For `refunds`: A record of any type that has no handler"}, nil},
		{inPostgres + "role=processor output-topic=ledger,audit orders:ordering=none",
			[]string{"sends each to its topic", "has not declared", "\nOutputs with the same key are published in the order"}, []string{"ledger,"}},
		{inPostgres + "output-topic=ledger outbox=postgres id-from=offset",
			[]string{"`Enqueue` is published", "Sending is not tied", "Resend it with the same id"}, []string{"`produce`"}},
		{inPostgres + "handler=batch", []string{"up to 500 records", "Each batch has a transaction"}, []string{"one at a time, in order", "Each record has a transaction"}},
		{"semantics=at-most-once handler=batch", []string{"drops its whole batch"}, []string{"Blame"}},
	} {
		g := resolveTwo(t, c.changes).Guarantee
		text := "\n" + strings.Join(slices.Concat(g.Promises, g.Limits), "\n")
		for _, part := range c.says {
			if !strings.Contains(text, part) {
				t.Errorf("%s: the guarantee lacks %q", c.changes, part)
			}
		}
		for _, part := range append(c.never, "${") {
			if strings.Contains(text, part) {
				t.Errorf("%s: the guarantee has %q", c.changes, part)
			}
		}
	}
}
