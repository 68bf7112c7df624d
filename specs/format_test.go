package specs_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func TestSchemaRefsAreReadAsWritten(t *testing.T) {
	for text, want := range map[string]specs.SchemaRef{
		"order.avsc":                      {File: "order.avsc"},
		`.\events\Order.AVSC`:             {File: "events/Order.AVSC"},
		"order.placed = a.proto#shop.Big": {Event: "order.placed", File: "a.proto", Type: "shop.Big"},
		"./env=prod/a.json":               {File: "env=prod/a.json"},
		"c#/a.json#Item":                  {File: "c#/a.json", Type: "Item"},
	} {
		answers := questions.Answers{}
		if err := specs.Form().Set(answers, specs.KeySchema, text); err != nil {
			t.Fatal(err)
		}
		if got := specs.SchemaRefs(answers[specs.KeySchema]); len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %#v, want %#v", text, got, want)
		}
	}
}

func TestWhatIsNoSchemaFileIsRefused(t *testing.T) {
	for _, tc := range [][3]string{
		{specs.KeySchema, "https://example.com/a.avsc", "fetches nothing"},
		{specs.KeySchema, "a.avdl", "idl2schemata"},
		{specs.KeySchema, "api.yaml", "--asyncapi"},
		{specs.KeySchema, "contracts", "must end in .avsc"},
		{specs.KeySchema, "a\nb.avsc", "control character"},
		{specs.KeyKeySchema, "Placed=key.avsc", "keys have one type"},
		{specs.KeySchemaPackage, "../types", "not an import path"},
	} {
		if err := specs.Form().Set(questions.Answers{}, tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s %q: got %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

var processor = questions.Answers{"module": "example.com/orders", "semantics": "at-least-once", "role": "processor", "output-topic": "out"}

func TestATopicInheritsOnlyWhatFitsItsCodec(t *testing.T) {
	service := processor.With(questions.Answers{"schema": "a.avsc", "key-schema": "k.avsc", "schema-package": "example.com/types", "envelope": "cloudevents"})
	for _, tc := range []struct {
		own  questions.Answers
		want string
	}{
		{nil, "avro a.avsc k.avsc example.com/types cloudevents"},
		{questions.Answers{"out:key-schema": "none", "out:schema-package": "none", "out:envelope": "none"}, "avro a.avsc   none"},
		{questions.Answers{"out:schema": "b.proto"}, "protobuf b.proto k.avsc  cloudevents"},
		{questions.Answers{"out:codec": "json"}, "json    cloudevents"},
	} {
		spec, err := profiles.Resolve(service.With(tc.own))
		f := spec.Format("out")
		if got := fmt.Sprintf("%s %s %s %s %s", f.Codec, specs.SchemaAnswer(f.Schema...), f.KeySchema, f.SchemaPackage, f.Envelope); err != nil || got != tc.want {
			t.Errorf("%v: got %q and %v, want %q", tc.own, got, err, tc.want)
		}
	}
}

func TestFormatsThatCannotWorkAreRefused(t *testing.T) {
	for want, answers := range map[string]questions.Answers{
		"use --codec avro":                   {"codec": "protobuf", "schema": "a.avsc"},
		"use --output out:codec=protobuf":    {"out:codec": "avro", "out:schema": "a.proto"},
		"a topic has one codec":              {"schema": "a.avsc,b.proto"},
		"leave out --key-schema":             {"key-schema": "k.avsc"},
		"leave out --subject-strategy":       {"subject-strategy": "record"},
		"leave out --schema-package":         {"codec": "avro", "schema-package": "example.com/types"},
		"use --id-from header:ce_id":         {"envelope": "cloudevents", "id-from": "header:id"},
		"cannot take their type from":        {"orders:events": "A,B", "orders:type-from": "schema"},
		"only an input has its own":          {"out:ordering": "none"},
		"neither --topic nor --output-topic": {"role": "consumer", "output-topic": "", "ledger:codec": "avro"},
	} {
		if _, err := profiles.Resolve(processor.With(answers)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", answers, err, want)
		}
	}
}

// An earlier kgen must refuse the files that it would misread, and no others.
func TestOnlyAFileWithFormatsHasVersion3(t *testing.T) {
	for _, tc := range []struct {
		answers questions.Answers
		version int
	}{
		{questions.Answers{"codec": "bytes"}, 1},
		{questions.Answers{"topic": "a,b", "a:codec": "bytes"}, 2},
		{questions.Answers{"codec": "avro"}, 3},
		{questions.Answers{"envelope": "cloudevents"}, 3},
		{questions.Answers{"out:codec": "bytes"}, 3},
		{questions.Answers{"topic": "a,b", "a:schema": "A=a.proto#x.A,./k=v/b.proto", "out:key-schema": "none"}, 3},
	} {
		answers := processor.With(tc.answers)
		text, err := specs.Form().EncodeAnswers(questions.AnswersFile{}, answers)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(text), fmt.Sprintf("\nversion: %d\n", tc.version)) || !maps.Equal(readAnswers(t, string(text)).Answers, answers) {
			t.Errorf("%v: want version %d and the same answers from\n%s", tc.answers, tc.version, text)
		}
	}
}
