package asyncapi

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

func resolve(answers questions.Answers, src load.Source) (specs.Spec, error) {
	spec, err := profiles.Resolve(answers)
	if src.Fresh = true; err != nil {
		return spec, err
	}
	return load.Schemas(spec, profiles.Resolve, src)
}

// topicsIn lists what a document must keep, which leaves out only the paths of files.
func topicsIn(spec specs.Spec) string {
	var out strings.Builder
	fmt.Fprintln(&out, spec.Role, spec.Group, spec.InputTopics(), spec.Outputs, spec.OutputOrdering())
	for _, name := range spec.Topics() {
		answers := spec.Format(name).Answers()
		if in, ok := spec.Input(name); ok {
			answers = in.Answers()
		}
		if !spec.Consumes() {
			delete(answers, specs.KeyOnFailure)
		}
		fmt.Fprintln(&out, name, answers.With(questions.Answers{specs.KeySchema: "", specs.KeyKeySchema: ""}))
		types := spec.Types(name)
		for _, t := range types.Values {
			fmt.Fprintf(&out, "  %s=%s %s %s\n", t.Event, t.Name, t.Language, t.Example)
		}
		if t := types.Key; t != nil {
			fmt.Fprintf(&out, "  key %s %s %s\n", t.Name, t.Language, t.Example)
		}
	}
	return out.String()
}

func mustDescribe(t rapid.TB, spec specs.Spec) (Document, string) {
	doc, err := Describe(spec)
	if err != nil {
		t.Fatal(err)
	}
	text, err := doc.YAML()
	if err != nil {
		t.Fatal(err)
	}
	return doc, text
}

// roundTrip returns the spec that a service's document reads back into.
func roundTrip(t rapid.TB, spec specs.Spec) specs.Spec {
	doc, text := mustDescribe(t, spec)
	given := questions.Answers{}.With(questions.Answers{specs.KeyModule: spec.Module, specs.KeySemantics: string(spec.Semantics), specs.KeyDedupe: spec.Given[specs.KeyDedupe]})
	imported, err := Read(request(text, given))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	asJSON, err := json.Marshal(doc)
	if err != nil {
		t.Fatal(err)
	}
	if fromJSON, err := Read(request(string(asJSON), given)); err != nil || !reflect.DeepEqual(fromJSON.Answers, imported.Answers) || !reflect.DeepEqual(fromJSON.Files, imported.Files) {
		t.Fatalf("as JSON it gives %v and %s, and as YAML %v and %s: %v", fromJSON.Answers, fromJSON.Files, imported.Answers, imported.Files, err)
	}
	back, err := resolve(imported.Answers, load.Source{New: imported.Files})
	if err != nil {
		t.Fatalf("%v\n%v\n%s", err, imported.Answers, text)
	}
	if got, want := topicsIn(back), topicsIn(spec); got != want {
		t.Fatalf("got\n%s\nwant\n%s\nfrom\n%s", got, want, text)
	}
	if _, again := mustDescribe(t, back); again != text {
		t.Fatalf("the document was\n%s\nand has become\n%s", text, again)
	}
	return back
}

// normal returns a schema's text without what a registry disregards in Avro: the layout,
// and whether a namespace is a part of the name.
func normal(t specs.Type) string {
	if t.Language != avro {
		return t.Schema.Text
	}
	root := newReader(Request{}).parse(t.File, []byte(t.Schema.Text)).root
	simplifyAvro(root)
	return string(root.indented().content)
}

// The e2e tests give the same services to the reference parser.
func TestServicesReadBack(t *testing.T) {
	dir, _ := filepath.Abs("testdata/services")
	paths, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no services")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			file, err := specs.Form().ReadAnswers(f)
			if err != nil {
				t.Fatal(err)
			}
			spec, err := resolve(file.Answers, load.Source{Dir: dir})
			if err != nil {
				t.Fatal(err)
			}
			back := roundTrip(t, spec)
			for _, name := range spec.Topics() {
				for i, was := range spec.Types(name).Values {
					now := back.Types(name).Values[i]
					if was.Language != jsonSchema && len(was.Schema.Imports) == len(now.Schema.Imports) && normal(was) != normal(now) {
						t.Errorf("a registry would get\n%s\nin place of\n%s", now.Schema.Text, was.Schema.Text)
					}
				}
			}
		})
	}
}

func TestAnyAnswersReadBack(t *testing.T) {
	own := []struct {
		key    string
		values []string
	}{
		{specs.KeyCodec, []string{"json", "json", "bytes", "avro", "protobuf", "json-schema"}},
		{specs.KeyEnvelope, []string{"none", "cloudevents", "cloudevents-structured"}},
		{specs.KeySubjectStrategy, []string{"record", "topic-record"}},
		{specs.KeyOrdering, []string{"key", "none", "partition", "total"}},
		{specs.KeyIDFrom, []string{"header:id", "header:ce_id", "header:type", "field:a.b", "key", "func"}},
		{specs.KeyEvents, []string{"Placed", "a.b,true,7"}},
		{specs.KeyTypeFrom, []string{"header:kind", "header:ce_type", "field:a.kind", "schema"}},
		{specs.KeyIgnore, []string{"others", "Viewed"}},
		{specs.KeyOnFailure, []string{"block", "dead-letter"}},
	}
	worked := 0
	for seed := range 150 {
		answers := rapid.Custom(func(t *rapid.T) questions.Answers {
			a := questions.Answers{
				specs.KeyModule: "example.com/orders", specs.KeySemantics: "at-least-once",
				specs.KeyRole:  rapid.SampledFrom([]string{"both", "producer", "consumer", "processor"}).Draw(t, "role"),
				specs.KeyTopic: rapid.SampledFrom([]string{"in", "z.in,in"}).Draw(t, "topics"),
			}
			if role := a[specs.KeyRole]; role == "processor" || role == "consumer" && rapid.Bool().Draw(t, "sends") {
				a[specs.KeyOutputTopic] = rapid.SampledFrom([]string{"out", "z.out,out"}).Draw(t, "outputs")
			}
			// An answer stays if it works with those before it.
			for _, q := range own {
				for _, prefix := range []string{"", "in:", "out:"} {
					changed := a.With(nil)
					if rapid.IntRange(0, 2).Draw(t, "given") == 1 && specs.Form().Set(changed, prefix+q.key, rapid.SampledFrom(q.values).Draw(t, q.key)) == nil {
						if s := specs.New(changed, specs.Form().Complete(changed, nil, nil)); specs.CheckAnswers(&s) == nil {
							a = changed
						}
					}
				}
			}
			return a
		}).Example(seed)
		if spec, err := resolve(answers, load.Source{}); err == nil {
			worked++
			t.Run(strings.Join(specs.Form().Flags(answers, spec.Outputs...)[3:], " "), func(t *testing.T) { roundTrip(t, spec) })
		}
	}
	if worked < 100 {
		t.Errorf("only %d sets of answers gave a service", worked)
	}
}

func TestDeadLettersHaveNoOperation(t *testing.T) {
	spec, err := profiles.Resolve(questions.Answers{specs.KeyModule: "example.com/orders", specs.KeySemantics: "at-least-once", specs.KeyRole: "consumer"})
	if err != nil {
		t.Fatal(err)
	}
	doc, text := mustDescribe(t, spec)
	if !doc.Channels.has("orders.orders.dlt") || len(doc.Operations) != 1 || doc.Operations[0].value.Action != "receive" {
		t.Errorf("got\n%s", text)
	}
}

func TestTextStaysTextInYAML(t *testing.T) {
	for _, s := range []string{"", "no", "~", "0x10", "1_000", "a: b", "# c", " lead", "\n\nx\n\n", "a \n\tb", "x\u2028y\u0085", "\ufeff", "\x00\r\n", "<<", "*a", "2026-01-01", "a\n b\n", "--- x", "é🙂"} {
		var doc Document
		doc.Info.Title = s
		doc.Channels.add("c", channelObject{Extension: channelExtension{Ignore: []string{s}}})
		text, err := doc.YAML()
		if err != nil {
			t.Fatal(err)
		}
		r := newReader(Request{})
		root := r.parse("a.yaml", []byte(text)).root
		if r.err != nil || root.get("info").get("title").text != s || lookUp(root, "/channels/c/x-kgen/ignore/0").text != s {
			t.Errorf("%q: %v\n%s", s, r.err, text)
		}
	}
}
