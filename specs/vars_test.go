package specs

import (
	"bytes"
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
)

func TestVarSurvivesKgenYAML(t *testing.T) {
	for _, value := range []string{
		"007", "no", "1.10", "1e3", "0x1F", "null", "~", "<<", "=", "2026-01-31", "a,b", "a=b", "a: b", "#ops", "a #b", `"a"`, "it's", `C:\new`,
		"[a]", "{a}", "*a", "!a", "- a", "---", "a\nb", "a\n\n  # b\nc", "a\tb", "Zürich 東京 🚚", "a\u00a0b", "a\u2028b", "a\ufeffb", strings.Repeat("word ", 200) + "end",
	} {
		answers := questions.Answers{}
		for _, name := range []string{"v", "null"} {
			if err := form.SetVar(answers, name+"="+value); err != nil {
				t.Fatal(err)
			}
		}
		text, err := form.EncodeAnswers(questions.AnswersFile{}, answers)
		if err != nil {
			t.Fatal(err)
		}
		file, err := form.ReadAnswers(bytes.NewReader(text))
		if err != nil || file.Answers["vars.v"] != value || file.Answers["vars.null"] != value {
			t.Errorf("%q comes back as %q (%v) from\n%s", value, file.Answers, err, text)
		}
		// No part of a value that is gone may stay as a comment.
		empty, _ := form.EncodeAnswers(questions.AnswersFile{}, nil)
		if rest, _ := form.EncodeAnswers(file, nil); !bytes.Equal(rest, empty) {
			t.Errorf("%q leaves\n%s", value, rest)
		}
	}
}

func TestBadVarsInKgenYAML(t *testing.T) {
	for text, want := range map[string]string{
		"vars:\n  a: #ops\n":                       "line 2: vars.a: has no value",
		"vars:\n  a: [b]\n":                        "line 2: vars.a: expected a single value",
		"vars:\n  a_b: 1\n  AB: 2":                 "line 3: vars.a_b is given twice",
		"vars: [a]":                                "line 1: vars: expected indented lines",
		"vars.a: 1":                                `indent it under "vars:"`,
		"vars:\n  a: Z\xfcrich":                    "line 2: not UTF-8",
		"vars:\n  a: \"b\\e\"":                     "control character",
		"vars:\n  a: " + strings.Repeat("b", 1025): "limit of 1024 bytes",
	} {
		if _, err := form.ReadAnswers(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestDurationsHaveDays(t *testing.T) {
	for value, want := range map[string]string{
		"30d": "720h", "1d12h": "36h", "1.5d": "36h", "30 days": "720h", "1 Day": "24h", "1d 30m": "24h30m",
		"d": "", "-1d": "", "1d1d": "", "1h1d": "", "1d-1h": "", "106752d": "", "213504d": "",
	} {
		n, err := ParseDuration(value)
		if (err != nil) != (want == "") || err == nil && FormatDuration(n) != want {
			t.Errorf("%s: got %s, %v", value, FormatDuration(n), err)
		}
	}
}
