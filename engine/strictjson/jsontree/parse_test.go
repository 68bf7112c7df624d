package jsontree

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

var refused = []struct{ text, want string }{
	{``, "not JSON"},
	{`{} {}`, "not JSON"},
	{`{"a":[{"b":1,"\u0062":2}]}`, "a[0].b: the object has this key twice"},
	{"{\"a b\\n\":\"\xff\"}", `["a b\n"]: the string is not valid UTF-8`},
	{"{\"\xff\":1}", "in a key: the string is not valid UTF-8"},
	{`["\ud83d"]`, `[0]: \ud83d is half of a surrogate pair`},
	{`"\ude00\ud83d"`, `\ude00 is half of a surrogate pair`},
	{`{"n":1e999999999}`, "n: the number's exponent is outside"},
	{`1E-99999999999999999999`, "the number's exponent is outside"},
	{strings.Repeat("9", maxNumberLength+1), "the number is longer"},
	{strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1), "[0]..[0][0][0][0][0][0][0][0]: arrays and objects are nested"},
}

func TestParseRefuses(t *testing.T) {
	for _, test := range refused {
		if _, err := Parse([]byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %s", test.text, err, test.want)
		}
	}
}

func TestCanonicalIgnoresOnlySpelling(t *testing.T) {
	canonical := func(text string) string {
		tree, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return Canonical(tree)
	}
	if a, b := canonical(`{"b":[1.0,-0],"a":"\u0041"}`), canonical(`{"a":"A","b":[1e0,0]}`); a != b {
		t.Errorf("%s is not %s", a, b)
	}
	if canonical(`9007199254740993`) == canonical(`9007199254740992`) || canonical(`"1"`) == canonical(`1`) {
		t.Error("different values are equal")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(` {"a": [1.50e+3, "\ud83d\ude00\\ud800\ufffd\u0001", null, {}, []], "b": false, "": true} `))
	for _, test := range refused {
		f.Add([]byte(test.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		tree, err := Parse(text)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error has several lines: %v", err)
			}
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !utf8.Valid(text) || !reflect.DeepEqual(tree, want) {
			t.Fatalf("got %v, and encoding/json gives %v, %v", tree, want, err)
		}
		if again, err := Parse(Append(nil, tree)); err != nil || !reflect.DeepEqual(again, tree) {
			t.Fatalf("%v became %v, %v", tree, again, err)
		}
	})
}
