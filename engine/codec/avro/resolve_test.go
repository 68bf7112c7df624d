package avro_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/codec"
)

// readAs returns, in JSON, what a reader makes of a writer's payload.
func readAs(r codec.Compiled, name string, w codec.Compiled, payload []byte) (string, error) {
	var value any
	if err := r.Unmarshal(name, w, payload, &value); err != nil {
		return "", err
	}
	payload, err := r.Marshal(name, value)
	if err != nil {
		return "", err
	}
	text, err := r.ToJSON(payload)
	return string(text), err
}

func TestResolution(t *testing.T) {
	const always, sometimes = true, false // whether CheckReads accepts the pair
	for _, c := range []struct {
		writer, reader, value, want string
		accepted                    bool
	}{
		{`"int"`, `"double"`, `7`, `7`, always},
		{`"int"`, `"float"`, `16777217`, `!without rounding`, always},
		{`"long"`, `"double"`, `9223372036854775807`, `!without rounding`, always},
		{`"long"`, `"int"`, `1`, `!field v: the writer's long cannot be read as the service's int`, sometimes},
		{`"bytes"`, `"string"`, `"a"`, `"a"`, always},
		{`"bytes"`, `"string"`, `"\u00ff"`, `!not valid UTF-8`, always},
		{`"int"`, `["null","double","int"]`, `1`, `{"int":1}`, always},
		{`["null","int"]`, `"long"`, `1`, `1`, sometimes},
		{`["null","int"]`, `"long"`, `null`, `!null cannot be read`, sometimes},
		{`["int","string"]`, `["string","null"]`, `"a"`, `"a"`, sometimes},
		{mapOf(array(`"int"`)), mapOf(array(`"long"`)), `{"a":[1,2],"b":[]}`, `{"a":[1,2],"b":[]}`, always},
		{suit, `{"type":"enum","name":"Suit","symbols":["HEARTS"]}`, `"HEARTS"`, `"HEARTS"`, sometimes},
		{suit, `{"type":"enum","name":"Suit","symbols":["HEARTS"]}`, `"CLUBS"`, `!not a symbol`, sometimes},
		{suit, `{"type":"enum","name":"New","aliases":["Suit"],"symbols":["HEARTS","OTHER"],"default":"OTHER"}`, `"CLUBS"`, `"OTHER"`, always},
		{pair, `{"type":"fixed","name":"Pair","size":3}`, `"ab"`, `!cannot be read`, sometimes},
		{millis, micros, `1`, `"1970-01-01T00:00:00.001Z"`, always},
		{micros, millis, `1`, `!more precise`, always},
		{millis, nanos, `"3000-01-01T00:00:00Z"`, `!out of range`, always},
		{clock, `{"type":"long","logicalType":"time-micros"}`, `"01:02:03.004"`, `"01:02:03.004"`, always},
		{`"long"`, millis, `1`, `"1970-01-01T00:00:00.001Z"`, always},
		{date, millis, `1`, `!date cannot be read`, sometimes},
		{millis, local, `1`, `!cannot be read`, sometimes},
		{decimal(4, 1), decimal(6, 3), `1.5`, `1.500`, always},
		{decimal(4, 2), decimal(4, 1), `1.25`, `!scale is 1`, sometimes},
		{`"string"`, decimal(9, 2), `"1"`, `!cannot be read`, sometimes},
		{record("P", `a:"int"`), record("P", `a:"int"`, `b:["null","int"]`), `{"a":1}`, `!field v.b: the writer's schema lacks it`, sometimes},
		{record("P", `a:"int"`, `b:"int"`), record("P", `b:"int","aliases":["a"]`), `{"a":1,"b":2}`, `{"b":2}`, always},
		{record("P", `a:"int","default":null`), record("P", `a:"int"`), `{"a":1}`, `{"a":1}`, always},
		{record("old.P"), record("new.P"), `{}`, `{}`, always},
		{record("P"), record("Q"), `{}`, `!cannot be read`, sometimes},
		{`[` + record("a.P") + `,` + record("b.P") + `]`, record("a.P"), `{"b.P":{}}`, `!cannot be read`, sometimes},
		{list, record("List", `n:"int","default":5`, `next:["List","null"]`), `{"next":{"next":null}}`, `{"n":5,"next":{"n":5,"next":null}}`, always},
	} {
		w, r, about := holding(t, c.writer), holding(t, c.reader), c.writer+" as "+c.reader
		payload, err := w.FromJSON("R", []byte(`{"v":`+c.value+`}`))
		if err != nil {
			t.Fatalf("%s: %v", about, err)
		}
		got, err := readAs(r, "R", w, payload)
		expect(t, about, strings.TrimSuffix(strings.TrimPrefix(got, `{"v":`), "}"), err, c.want)
		if err := r.(codec.Checker).CheckReads("R", w); (err == nil) != c.accepted {
			t.Errorf("%s: CheckReads gave %v", about, err)
		}
	}
}

func TestResolutionOfTopLevelTypes(t *testing.T) {
	gift := record("Gift", `last4:"string"`)
	for _, c := range []struct{ writer, payload, reader, name, want string }{
		{cards, "\x02\x021", gift, "Gift", `{"last4":"1"}`},
		{gift, "\x021", cards, "Gift", `{"last4":"1"}`},
		{cards, "\x00\x021", gift, "Gift", `!cannot be read`},
		{gift, "\x021", `{"type":"record","name":"Present","aliases":["Gift"],"fields":[]}`, "Present", `{}`},
		{record("a.P"), "", `[` + record("a.P") + `,` + record("b.P") + `]`, "b.P", `!cannot be read`},
		{`"int"`, "\x02", `"long"`, "long", `1`},
		{`"bytes"`, "raw", `"string"`, "string", `"raw"`},
		{`"string"`, "\x06raw", `"bytes"`, "bytes", `"raw"`},
	} {
		w, r, about := compile(t, c.writer), compile(t, c.reader), c.writer+" as "+c.reader
		got, err := readAs(r, c.name, w, []byte(c.payload))
		expect(t, about, got, err, c.want)
		written, _ := w.TypeOf([]byte(c.payload))
		if matches := r.(codec.Matcher).Matches(c.name, written); matches != (err == nil) {
			t.Errorf("%s: Matches gave %v", about, matches)
		}
	}
	checker := compile(t, gift).(codec.Checker)
	if err := checker.CheckReads("Gift", compile(t, cards)); err != nil {
		t.Error(err)
	}
	if err := checker.CheckReads("Gift", compile(t, suit)); !errors.Is(err, codec.ErrNoSuchType) {
		t.Errorf("got %v for a schema without the type", err)
	}
}

func TestDefaultsAreLimited(t *testing.T) {
	w := holding(t, array(record("P")))
	r := holding(t, array(record("P", `s:"string","default":"`+strings.Repeat("x", 1<<16)+`"`)))
	expect(t, "many large defaults", "", r.Unmarshal("R", w, []byte(varint(60000)+"\x00"), new(any)), "!MiB of defaults")
}
