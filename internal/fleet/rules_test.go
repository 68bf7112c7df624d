package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
)

var schemaFiles = map[string]string{
	"order.avsc":  `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"ref","type":"string"},{"name":"cents","type":"long"}]}`,
	"narrow.avsc": `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"ref","type":"string"}]}`,
	"alias.avsc":  `{"type":"record","name":"Purchase","aliases":["shop.Order"],"fields":[{"name":"ref","type":"string"}]}`,
	"refund.avsc": `{"type":"record","name":"Refund","namespace":"shop","fields":[{"name":"ref","type":"string"}]}`,
	"key.avsc":    `{"type":"record","name":"Key","fields":[{"name":"k","type":"string"}]}`,
	"order.proto": `syntax = "proto3"; package shop; message Order { string ref = 1; }`,
	"moved.proto": `syntax = "proto3"; package books; message Order { string ref = 1; }`,
	"review.json": `{"title":"Review","type":"object","properties":{"ref":{"type":"string"}}}`,
}

var shorthand = strings.NewReplacer(
	"producer", "role=producer", "consumer", "role=consumer", "processor", "role=processor",
	"exactly-once", "exactly-once", "exact", "semantics=exactly-once dedupe=postgres", "lossy", "semantics=at-most-once",
)

// projectOf reads back the records of a project with those answers. It is at-least-once
// on the topic t unless they say otherwise.
func projectOf(t *testing.T, root, name, words string, schemas *schemaSet) Project {
	t.Helper()
	dir := filepath.Join(root, name)
	answers := questions.Answers{"module": "example.com/" + name, "semantics": "at-least-once", "topic": "t"}
	for word := range strings.FieldsSeq(shorthand.Replace(words)) {
		key, value, _ := strings.Cut(word, "=")
		answers[key] = value
	}
	write := func(name string, text []byte) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o666))
	}
	for name, text := range schemaFiles {
		if strings.Contains(words, name) {
			write(name, []byte(text))
		}
	}
	spec, err := profiles.Resolve(answers)
	must(t, err)
	if spec.IsPackage() {
		spec.HostModule = "example.com"
		write("../go.mod", []byte("module example.com\n"))
	}
	spec, err = generator.LoadSchemas(profiles.Builtin(), spec, dir, load.Source{Fresh: true})
	must(t, err)
	files, err := generator.RenderProject(spec, questions.AnswersFile{})
	must(t, err)
	for _, f := range files {
		if f.Path == generator.LockPath || f.Path == generator.SchemasPath {
			write(f.Path, f.Content)
		}
	}
	p := readProject(dir, schemas)
	must(t, p.Err)
	p.Dir = name
	for i := range p.ends {
		p.ends[i].dir = name
	}
	return p
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// The projects of a case are a, b, c and so on. A warning has a question mark.
func TestRules(t *testing.T) {
	for _, tc := range []struct{ name, projects, want string }{
		{"the defaults", "| | producer | consumer exact", ""},
		{"a pipeline", "producer outbox=postgres | processor semantics=exactly-once dedupe=none output-topic=u | processor exact topic=u output-topic=v | consumer exact topic=v", ""},

		{"two hashes", "producer | key-hash=crc32 | consumer", "partitioning t ab"},
		{"an output's hash", "producer | consumer topic=in output-topic=t key-hash=fnv1a", "partitioning t ab"},
		{"two hashes, one partition", "producer ordering=total | producer ordering=total key-hash=crc32", ""},
		{"two ways to ignore keys", "producer partitioner=random | producer partitioner=round-robin | consumer ordering=none", ""},
		{"a hash and none", "producer partitioner=random | producer", "partitioning t ab"},
		{"two functions", "producer partitioner=custom | producer partitioner=custom", "partitioning? t ab"},
		{"two forms of key", "producer schema=order.avsc key-schema=key.avsc | producer schema=order.avsc", "partitioning t ab"},
		{"order without keys", "producer partitioner=random | consumer topic=t,u t:ordering=key | consumer topic=t,u t:ordering=none", "ordering t ab"},
		{"versions without keys", "producer partitioner=random | consumer exact dedupe-by=version", "ordering t ab"},
		{"total order", "producer | consumer ordering=total | consumer topic.partitions=1", "partitions t ab"},

		{"loss", "producer lossy | consumer exact | consumer", "loss t ab"},
		{"loss further up", "producer lossy | processor output-topic=u | processor topic=u output-topic=v,t | consumer exact topic=v", "loss v cd"},
		{"a lossy reader", "producer | consumer lossy | consumer exact", ""},
		{"offsets behind an outbox", "producer outbox=mysql | consumer exact id-from=offset", "ids t ab"},
		{"offsets behind a plain writer", "producer | consumer exact id-from=offset", ""},

		{"every writer has the header id", "producer id-from=field:ref | producer id-from=header:x | producer envelope=cloudevents | consumer exact", ""},
		{"another header", "producer | consumer exact id-from=header:x", "ids t ab"},
		{"another header, no store", "producer | consumer id-from=header:x", "ids? t ab"},
		{"an output ignores id-from", "processor topic=in output-topic=t id-from=header:x | consumer exact id-from=header:x", "ids? t ab"},
		{"the same field", "producer id-from=field:ref | consumer exact id-from=field:ref", ""},
		{"an unknown field", "producer | consumer exact id-from=field:ref", "ids? t ab"},
		{"a field of the schema", "producer schema=order.avsc | consumer exact schema=order.avsc id-from=field:ref", ""},
		{"no field of the schema", "producer schema=order.avsc | consumer exact schema=order.avsc id-from=field:re", "ids t ab"},
		{"a binary CloudEvent's id", "producer envelope=cloudevents | consumer exact id-from=header:ce_id", ""},

		{"no envelope", "producer | consumer exact envelope=cloudevents", "envelope t ab"},
		{"either mode", "producer envelope=cloudevents-structured | consumer exact envelope=cloudevents", ""},
		{"an unopened envelope", "producer envelope=cloudevents-structured | consumer", "envelope t ab"},
		{"codecs", "producer codec=avro | consumer | consumer codec=bytes", "codec t ab"},
		{"a topic's own codec", "processor topic=in output-topic=u,t t:codec=protobuf | consumer topic=u,t t:codec=protobuf", ""},
		{"bytes for JSON", "producer codec=bytes | consumer", "codec? t ab"},
		{"JSON with and without a registry", "producer codec=json schema=review.json | consumer schema=review.json | consumer", "codec t ab"},
		{"plain keys", "producer schema=order.avsc | consumer schema=order.avsc key-schema=key.avsc", "codec t ab"},

		{"a narrower schema", "producer schema=order.avsc | consumer schema=narrow.avsc | consumer schema=alias.avsc", ""},
		{"a wider schema", "producer schema=narrow.avsc | consumer schema=order.avsc", "schema t ab"},
		{"a moved message", "producer schema=order.proto | consumer schema=moved.proto", ""},
		{"another type", "producer schema=refund.avsc | consumer schema=order.avsc", "events t ab"},
		{"an ignored type", "producer schema=order.avsc,refund.avsc | consumer schema=order.avsc t:events=Order t:ignore=Refund subject-strategy=topic-record", ""},
		{"an unlisted type", "producer schema=order.avsc,refund.avsc | consumer schema=order.avsc t:events=Order subject-strategy=topic-record", "events t ab"},
		{"subjects", "producer schema=order.avsc subject-strategy=record | consumer schema=order.avsc", "schema? t ab"},
		{"an event of another type", "schema=E=order.avsc t:events=E t:type-from=header:type | consumer schema=E=refund.avsc t:events=E t:type-from=header:type", "schema t ab"},
		{"an envelope's types", "producer schema=Placed=order.avsc envelope=cloudevents | consumer schema=Placed=order.avsc envelope=cloudevents", ""},
		{"some events", "t:events=A,B | consumer t:events=A t:ignore=B | consumer t:events=B t:ignore=others | consumer", ""},
		{"an unhandled event", "t:events=A,B | consumer t:events=A", "events t ab"},
		{"an unsent event", "t:events=A | consumer t:events=A,B", "events t ab"},
		{"another case", "t:events=Paid t:ignore=others | consumer t:events=paid t:ignore=others", "events t ab"},
		{"another place for types", "t:events=A | consumer t:events=A t:type-from=header:kind", "events t ab"},
		{"types that only code sets", "producer | consumer t:events=A", "events? t ab"},
		{"no writer here", "consumer exact t:events=A id-from=header:x", ""},

		{"compaction", "producer cleanup=compact | consumer exact | consumer", "retention t ab"},
		{"compaction without keys", "producer partitioner=random | consumer ordering=none cleanup=compact", "retention t ab"},
		{"two retentions", "producer retention=1d | consumer retention=2d | consumer", "retention t ab"},
		{"a delay", "producer retention=1h | consumer delay=2h", "retention t ab"},

		{"a group", "group=g | consumer group=g topic=u | producer name=g", "group  ab"},
		{"a group on one topic", "group=g | group=g", "group  ab"},
		{"a replay's group", "group=g | group=g.replay", "group  ab"},
		{"shared dead letters, and their reader", "dead-letter-topic={topic}.dlq | dead-letter-topic={topic}.dlq | consumer topic=t.dlq", ""},
		{"events among dead letters", "| producer topic=t.a.dlt", "topic-name t.a.dlt ab"},
		{"dots and underscores", "topic=x.y | topic=x_y", "topic-name x.y ab"},
		{"a transactional id", "producer semantics=exactly-once name=n | producer semantics=exactly-once name=n", "deployment?  ab"},
		{"packages apart", "layout=package env-prefix=A_ | layout=package env-prefix=B_", ""},
		{"one prefix", "layout=package env-prefix=A_ | layout=package env-prefix=A_", "deployment?  ab"},
		{"two outboxes", "layout=package env-prefix=A_ outbox=mysql | layout=package outbox=mysql", "deployment?  ab"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var projects []Project
			root, schemas := t.TempDir(), new(schemaSet)
			for i, words := range strings.Split(tc.projects, "|") {
				projects = append(projects, projectOf(t, root, string(rune('a'+i)), words, schemas))
			}
			f := compare(projects)
			var got []string
			for i, found := range slices.Concat(f.Mismatches, f.Warnings) {
				if i >= len(f.Mismatches) {
					found.Kind += "?"
				}
				got = append(got, fmt.Sprint(found.Kind, " ", found.Topic, " ", strings.Join(found.Projects, "")))
				if t.Log(found.Cause, found.Cure); found.Cure == "" {
					t.Errorf("%s has no cure", found.Cause)
				}
			}
			if strings.Join(got, "; ") != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
