package specs_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const commentedAnswers = `# yaml-language-server: $schema=.kgen/kgen.schema.json
# Owned by payments.

version: 1
module: example.com/orders
# Agreed with finance.
semantics: at-least-once # not exactly-once
on-failure: block
set: # tuned in March
  # The database allows no more.
  consumer.max_attempts: 5 # then block

# The end.
`

func TestAnswersFileIsReadHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(commentedAnswers)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":              commentedAnswers,
		"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(commentedAnswers, "\n", "\r\n"),
		"pasted from a page": strings.ReplaceAll(commentedAnswers, ": ", ":\u00a0"),
		"UTF-16":             utf16,
		"other spellings": strings.NewReplacer(
			": at-least-once", ": At_Least_Once", "on-failure", "onFailure", "max_attempts", "max-attempts").Replace(commentedAnswers),
	} {
		file, err := specs.Form().ReadAnswers(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := specs.Form().EncodeAnswers(file, file.Answers); err != nil || string(got) != commentedAnswers {
			t.Errorf("%s: written back as\n%s%v", name, got, err)
		}
	}
}

func TestNamesThatLookLikeOtherTypesStayStrings(t *testing.T) {
	want := questions.Answers{"module": "example.com/orders", "name": "no", "topic": "on", "group": "010", "output-topic": "1e3"}
	read, err := specs.Form().ReadAnswers(strings.NewReader("module: example.com/orders\nname: no\ntopic: on\ngroup: 010\noutput-topic: 1e3\n"))
	if err != nil || !maps.Equal(read.Answers, want) {
		t.Fatalf("read %v, %v; want %v", read.Answers, err, want)
	}
	for _, name := range []string{"no", "on", "010", "1e3", "null", "y", "0x1f", "2026-01-31", ".inf", "-"} {
		text, err := specs.Form().EncodeAnswers(questions.AnswersFile{}, questions.Answers{"topic": name})
		if err != nil || bytes.Contains(text, []byte("topic: "+name)) {
			t.Errorf("%s is not quoted:\n%s%v", name, text, err)
		}
		if read, err := specs.Form().ReadAnswers(bytes.NewReader(text)); err != nil || read.Answers["topic"] != name {
			t.Errorf("%s came back as %q, %v", name, read.Answers["topic"], err)
		}
	}
}

func TestBadAnswersFilesAreRefusedWithTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"module: a.b/c\n\nsemantic: at-least-once\n":  `line 3: unknown key "semantic": did you mean semantics?`,
		"set:\n  consumer.worker: 1\n":                `line 2: unknown setting "consumer.worker": did you mean consumer.workers?`,
		"role: both\nordering: keys\n":                `line 2: ordering: unknown value "keys": did you mean key?`,
		"consumer.workers: 1\n":                       `line 1: consumer.workers is a setting: indent it under "set:"`,
		"on-failure: block\non_failure: skip\n":       "line 2: on-failure is given twice",
		"topic:\n":                                    "line 1: topic: has no value",
		"group: [a, b]\n":                             "line 1: group: expected a single value",
		"set: [consumer.workers=1]\n":                 "line 1: set: expected indented lines",
		"spool: disk\nversion: 7\n":                   "line 2: format version 7 is newer than this kgen reads (6): upgrade kgen",
		"role: both\n---\nrole: consumer\n":           "a second document",
		"set:\n\tconsumer.workers: 1\n":               "line 2",
		"role=both\n":                                 `line 1: expected one "key: value"`,
		"# nothing\n":                                 "is empty",
		"a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]\n": "line 1: anchors and aliases are not allowed",
		"topic: [[[[[[[[[[x]]]]]]]]]]\n":              "limit of 8 levels",
		strings.Repeat("#\n", 40_000):                 "limit of 64 KiB",
	} {
		if _, err := specs.Form().ReadAnswers(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestCommentsInOddPlacesSurvive(t *testing.T) {
	file, err := specs.Form().ReadAnswers(strings.NewReader("topic:\n  # one\n  a\nset: { # two\n  consumer.workers: 3 }\ngroup: g # three\n"))
	if err != nil {
		t.Fatal(err)
	}
	got, err := specs.Form().EncodeAnswers(file, file.Answers.With(questions.Answers{"group": ""}))
	for _, comment := range []string{"# one", "# two", "# three"} {
		if bytes.Count(got, []byte(comment)) != 1 {
			t.Errorf("%s is not there once:\n%s%v", comment, got, err)
		}
	}
}
