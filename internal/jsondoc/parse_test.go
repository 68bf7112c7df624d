package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestParseKeepsOrderSpellingAndLines(t *testing.T) {
	n, err := Parse([]byte("\uFEFF{\r\n\"z\":\n[1.50,\n null],\n\"a\": \"<\\ud83d\\ude00\\\\ud800\uFFFD\", \"t\": true}"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(n.JSON()), `{"z":[1.50,null],"a":"<😀\\ud800�","t":true}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	lines := []int{n.Line, n.Members[0].Line, n.Get("z").Line, n.Get("z").Items[1].Line, n.Get("a").Line}
	if !reflect.DeepEqual(lines, []int{1, 2, 3, 4, 5}) {
		t.Errorf("the lines are %v", lines)
	}
	if n.Get("missing").Get("too").Is(Null) {
		t.Error("a missing key is null")
	}
}

var faults = []struct{ text, want string }{
	{" \n", "line 1: the file is empty"},
	{"{\"a\": 1,\n\n}", "line 1: JSON allows no comma before }"},
	{"[\n1,\n]", "line 2: JSON allows no comma before ]"},
	{"{\n// why\n}", "line 2: JSON has no comments"},
	{"{\n\u00a0}", "line 2: JSON allows U+00A0 only inside a string"},
	{"{\n'a': 1}", "line 2: JSON has no single quotes"},
	{"{\"a\": 1\n\"b\": 2}", "line 2: invalid character '\"' after object key:value pair: a comma"},
	{"{\"a\": 1,\n\"\\u0061\": 2}", `line 2: the key "a" is already on line 1`},
	{"[\n\"a\nb\"]", "line 2: invalid character '\\n' in string literal: close the string"},
	{"[\n[\n", "line 2: the file ends"},
	{"{}\n{}", "line 2: more follows"},
	{"[\n\"\xff\"]", "line 2: a string is not valid UTF-8"},
	{`"\uD800x"`, `line 1: \uD800 is half of a surrogate pair`},
	{strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1), "nested more than"},
	{strings.Repeat("[", 20_000), "nested more than"},
}

func TestParseNamesLineAndCause(t *testing.T) {
	for _, fault := range faults {
		if _, err := Parse([]byte(fault.text)); err == nil || !strings.Contains(err.Error(), fault.want) {
			t.Errorf("%.40q: got %v, want %s", fault.text, err, fault.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1e3, "\u00e9", null, {}], "b": false}`))
	for _, fault := range faults[:len(faults)-2] {
		f.Add([]byte(fault.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		n, err := Parse(text)
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || e.Line > 1+bytes.Count(text, []byte("\n")) {
				t.Fatalf("the error has no line of the text: %v", err)
			}
			return
		}
		read := func(text []byte) (value any) {
			decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				t.Fatal(err)
			}
			return value
		}
		if !reflect.DeepEqual(read(text), read(n.JSON())) {
			t.Fatalf("%q became %q", text, n.JSON())
		}
	})
}
