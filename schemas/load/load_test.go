package load_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

type files = map[string]string

func record(name string) string {
	return fmt.Sprintf("{\"type\": \"record\", \"name\": %q,\n\"doc\": \"Größe\",\n\"fields\": [{\"name\": \"id\", \"type\": \"string\"}]}\n", name)
}

var contracts = files{
	"order.avsc":   record("shop.Order"),
	"refund.avsc":  record("shop.Refund"),
	"legacy.avsc":  record("old.Order"),
	"either.avsc":  "[" + record("shop.Placed") + "," + record("shop.Paid") + "]",
	"bills.proto":  "syntax = \"proto3\";\npackage shop;\nimport \"money.proto\";\nmessage Invoice { Money total = 1; }\nmessage Credit {}\n",
	"money.proto":  "syntax = \"proto3\";\npackage shop;\nmessage Money { int64 cents = 1; }\n",
	"review.json":  "{\"title\": \"Review\", \"description\": \"Größe\", \"type\": \"object\",\n\"properties\": {\"stars\": {\"type\": \"integer\"}}}\n",
	"as-avro.json": record("shop.Order"),
}

func folderOf(t *testing.T, tree files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range tree {
		name = filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// loaded reads the schemas of a service whose answers are KEY=VALUE, with spaces between them.
func loaded(t *testing.T, src load.Source, pairs string) (specs.Spec, error) {
	t.Helper()
	answers := questions.Answers{"module": "example.com/orders", "semantics": "at-least-once"}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		answers[key] = value
	}
	spec, err := profiles.Resolve(answers)
	if err != nil {
		t.Fatal(err)
	}
	return load.Schemas(spec, profiles.Resolve, src)
}

// describe returns a topic's subject strategy, and its types as EVENT=NAME.
func describe(spec specs.Spec, topic string) string {
	words := []string{string(spec.Format(topic).Subjects)}
	for _, t := range spec.Types(topic).Values {
		words = append(words, strings.TrimPrefix(t.Event+"="+t.Name, "="))
	}
	if key := spec.Types(topic).Key; key != nil {
		words = append(words, "key:"+key.Name)
	}
	return strings.Join(words, " ")
}

func TestEachTopicGetsItsTypes(t *testing.T) {
	src := load.Source{Dir: folderOf(t, contracts), Fresh: true}
	for _, tc := range []struct{ answers, topic, want string }{
		{"schema=order.avsc", "orders", "topic shop.Order"},
		{"schema=as-avro.json codec=avro", "orders", "topic shop.Order"},
		{"schema=review.json codec=json", "orders", "topic Review"},
		{"schema=bills.proto", "orders", "topic shop.Invoice"},
		{"schema=bills.proto#Credit key-schema=order.avsc", "orders", "topic shop.Credit key:shop.Order"},
		{"schema=either.avsc", "orders", "topic Placed=shop.Placed Paid=shop.Paid"},
		{"schema=order.avsc,refund.avsc", "orders", "topic-record Order=shop.Order Refund=shop.Refund"},
		{"schema=order.avsc,refund.avsc subject-strategy=record role=producer", "orders", "record shop.Order shop.Refund"},
		{"schema=order.avsc,legacy.avsc", "orders", "topic-record shop.Order=shop.Order old.Order=old.Order"},
		{"schema=order.placed=order.avsc", "orders", "topic order.placed=shop.Order"},
		{"schema=bills.proto orders:events=Credit,Invoice", "orders", "topic Credit=shop.Credit Invoice=shop.Invoice"},
		{"schema=order.avsc orders:events=Placed,Paid orders:type-from=header:type", "orders", "topic Placed=shop.Order Paid=shop.Order"},
		{"schema=bills.proto orders:events=Credit role=processor output-topic=out", "out", "topic shop.Invoice Credit=shop.Credit"},
		{"schema=bills.proto role=processor output-topic=out out:schema=refund.avsc", "out", "topic shop.Refund"},
		{"schema=bills.proto role=processor output-topic=out out:codec=avro", "out", "topic events.Deposit"},
		{"codec=protobuf orders:events=OrderPlaced,größe", "orders", "topic-record OrderPlaced=events.OrderPlaced größe=events.Gre"},
	} {
		spec, err := loaded(t, src, tc.answers)
		if got := describe(spec, tc.topic); err != nil || got != tc.want {
			t.Errorf("%s: got %q and %v, want %q", tc.answers, got, err, tc.want)
		}
	}
}

func TestTypesThatDoNotFitTheAnswersAreRefused(t *testing.T) {
	src := load.Source{Dir: folderOf(t, contracts), Fresh: true}
	for answers, want := range map[string]string{
		"schema=missing.avsc":                                  "missing.avsc does not exist: check its path",
		"schema=bills.proto#Debit":                             `has no type "Debit": it has shop.Invoice and shop.Credit`,
		"schema=order.avsc key-schema=either.avsc":             "a key has one type",
		"schema=order.avsc orders:events=Order,Refund":         "the event Refund of orders names no type",
		"schema=order.avsc,legacy.avsc orders:events=Order":    "could mean shop.Order and old.Order",
		"schema=A=order.avsc,B=order.avsc":                     "its schema cannot tell them apart",
		"schema=order.avsc,refund.avsc subject-strategy=topic": "--input orders:subject-strategy=topic-record",
		"codec=avro id-from=field:meta.id":                     "which the starter's schema",

		"topic=a,b a:schema=order.avsc a:events=Order b:schema=legacy.avsc b:events=Order": "a and b share the handler of Order",
	} {
		if _, err := loaded(t, src, answers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", answers, err, want)
		}
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	const answers = "topic=a,b,c a:schema=order.avsc b:schema=bills.proto c:schema=review.json"
	want, err := loaded(t, load.Source{Dir: folderOf(t, contracts)}, answers)
	if err != nil {
		t.Fatal(err)
	}
	for name, save := range map[string]func(string) string{
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
	} {
		saved := files{}
		for file, text := range contracts {
			saved[file] = save(text)
		}
		got, err := loaded(t, load.Source{Dir: folderOf(t, saved)}, answers)
		if err != nil || !reflect.DeepEqual(got.Schemas, want.Schemas) {
			t.Errorf("%s gives other schemas: %v", name, err)
		}
	}
}

func TestABadFileGetsItsLineAndCause(t *testing.T) {
	for _, tc := range []struct{ file, text, want string }{
		{"a.avsc", strings.Replace(record("A"), "string", "text", 1), `a.avsc:3: the type "text"`},
		{"a.proto", "syntax = \"proto3\";\nmessage A {\n  int x = 1;\n}\n", "a.proto:3: "},
		{"a.json", "{\n\"type\": \"object\",,\n}", "a.json:2: "},
		{"a.avsc", strings.Replace(record("A"), "öß", "\xf6\xdf", 1), "a.avsc:2: this is not UTF-8"},
		{"a.avsc", "\ufeff" + strings.Replace(record("A"), "öß", "\xf6\xdf", 1), "a.avsc:2: this is not UTF-8"},
		{"a.avsc", record("A") + strings.Repeat(" ", schemas.MaxFileBytes), "larger than the limit of 1 MiB"},
		{"a.avsc", "Obj\x01\x04", "Avro data file"},
		{"a.avsc", "protocol Shop {\n}", "Avro IDL"},
		{"a.avsc", `{"protocol": "Shop"}`, "Avro protocol"},
		{"a.avsc", `{"id": 1, "schema": "{}"}`, "a registry's reply"},
		{"a.avsc", contracts["review.json"], "this is JSON Schema, not Avro"},
		{"a.avsc", contracts["money.proto"], "this is Protobuf, not Avro"},
		{"a.json", record("A"), "this is Avro, not JSON Schema"},
		{"a.json", `{"asyncapi": "3.0.0"}`, "--asyncapi"},
	} {
		_, err := loaded(t, load.Source{Dir: folderOf(t, files{tc.file: tc.text})}, "schema="+tc.file)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.60q: got %v, want %q", tc.text, err, tc.want)
		}
	}
}

func TestImportsCountTowardsTheLimits(t *testing.T) {
	for want, size := range map[string]struct{ files, padding int }{
		"more schema files than the limit of 256": {schemas.MaxFiles, 0},
		"larger than the limit of 8 MiB":          {9, schemas.MaxFileBytes - 100},
	} {
		all, imports := map[string][]byte{}, ""
		for i := range size.files {
			name := fmt.Sprintf("part%d.proto", i)
			all[name] = []byte(`syntax = "proto3";` + strings.Repeat(" ", size.padding))
			imports += fmt.Sprintf("import %q;\n", name)
		}
		all["all.proto"] = []byte("syntax = \"proto3\";\n" + imports + "message All {}\n")
		if _, err := loaded(t, load.Source{New: all}, "schema=all.proto"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPathsAreRecordedFromTheProject(t *testing.T) {
	here := folderOf(t, contracts)
	src := load.Source{Dir: filepath.Join(here, "services", "orders"), From: func(string) string { return here }, Fresh: true}
	spec, err := loaded(t, src, "schema=Billed=bills.proto#Credit key-schema="+filepath.ToSlash(here)+"/order.avsc")
	if err != nil {
		t.Fatal(err)
	}
	if got := spec.Given["schema"] + " " + spec.Given["key-schema"]; got != "Billed=../../bills.proto#Credit ../../order.avsc" {
		t.Errorf("the answers are %s", got)
	}
	if got := slices.Sorted(maps.Keys(spec.Schemas.Files)); !slices.Equal(got, []string{"../../bills.proto", "../../money.proto", "../../order.avsc"}) {
		t.Errorf("the files are %v", got)
	}
}

func TestAFaultSaysWhereItsPathsBegin(t *testing.T) {
	here := folderOf(t, files{"bills.proto": contracts["bills.proto"]})
	t.Chdir(here)
	_, err := loaded(t, load.Source{Dir: filepath.Join(here, "orders")}, "schema=../bills.proto")
	if err == nil || !strings.HasPrefix(err.Error(), "bills.proto:3: ") || !strings.HasSuffix(err.Error(), "(.. is the folder above the project, orders)") {
		t.Errorf("got %v", err)
	}
}

func TestAStarterSchemaReplacesNoFile(t *testing.T) {
	spec, err := loaded(t, load.Source{Dir: t.TempDir()}, "codec=avro")
	if err != nil || spec.Given["schema"] != "schemas/deposit.avsc" || spec.Schemas.New["schemas/deposit.avsc"] == nil || !spec.Types("orders").Values[0].Starter {
		t.Errorf("the project did not get the starter's schema: %v, %v", spec.Given, err)
	}
	taken := load.Source{Dir: folderOf(t, files{"schemas/deposit.avsc": record("Ours")})}
	if _, err := loaded(t, taken, "codec=avro"); err == nil || !strings.Contains(err.Error(), "name it with --schema") {
		t.Errorf("got %v, want a refusal", err)
	}
}
