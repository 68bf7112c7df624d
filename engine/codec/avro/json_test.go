package avro_test

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	twins := `[` + record("A", `next:["null","A",`+record("B", `next:["null","A","B"]`, `b:"int"`)+`]`, `a:"int"`) + `,"B"]`
	for _, c := range []struct{ schema, in, want string }{
		{`"long"`, `9007199254740993`, `9007199254740993`},
		{`"long"`, `1.0e3`, `1000`},
		{`"long"`, `1.5`, `!not a whole number`},
		{`"long"`, `9223372036854775808`, `!out of range`},
		{`"long"`, `1e999999999`, `!exponent`},
		{`"long"`, `"1"`, `!got a string, but the schema's long needs a number`},
		{`"float"`, `0.1`, `0.1`},
		{`"float"`, `16777217`, `!would be rounded`},
		{`"float"`, `1e39`, `!out of range`},
		{`"double"`, `0.10000000000000001`, `0.1`},
		{`"double"`, `9007199254740993`, `!would be rounded`},
		{`"double"`, `1e-400`, `!would be rounded to 0`},
		{`"double"`, `"NaN"`, `"NaN"`},
		{`"string"`, `"\ud83d\ude00 \\ud800 \u001b"`, `"😀 \\ud800 \u001b"`},
		{`"string"`, `"\ud83d"`, `!surrogate`},
		{`"string"`, "\"\xff\"", `!not valid UTF-8`},
		{`"string"`, `null`, `!got null`},
		{`"bytes"`, `"aÿ"`, `"a\u00ff"`},
		{`"bytes"`, `"€"`, `!not bytes`},
		{suit, `"SPADES"`, `!which has CLUBS, HEARTS`},
		{decimal(30, 2), `12345678901234567890.1`, `12345678901234567890.10`},
		{decimal(4, 2), `"-0.500"`, `-0.50`},
		{decimal(4, 2), `0.501`, `!scale is 2`},
		{millis, `"2030-01-02T03:04:05.006+01:00"`, `"2030-01-02T02:04:05.006Z"`},
		{millis, `1`, `"1970-01-01T00:00:00.001Z"`},
		{millis, `9223372036854775807`, `9223372036854775807`},
		{millis, `"2030-01-02T03:04:05.0061Z"`, `!more precise`},
		{nanos, `"2030-01-02T03:04:05.0000000001Z"`, `!more precise`},
		{millis, `"2030-01-02T03:04:05"`, `!write it like "2030-12-31T23:59:00Z"`},
		{local, `"2030-01-02T03:04:05+01:00"`, `!write it like`},
		{date, `"2030-01-02T00:00:00Z"`, `"2030-01-02"`},
		{date, `"2030-01-02T00:00:01Z"`, `!more precise`},
		{date, `"2030-02-30"`, `!not a date`},
		{clock, `"23:59:59.5"`, `"23:59:59.5"`},
		{period, `{"days":2}`, `{"months":0,"days":2,"milliseconds":0}`},
		{period, `{"weeks":2}`, `!only months`},
		{record("P", `a:"int"`), `{}`, `!field v.a: it is missing`},
		{record("P", `a:"int"`), `{"A":1}`, `!"A" is not a field of record P, which has a`},
		{record("P", `a:"int"`), `{"a":1,"a":1}`, `!twice`},
		{record("P", `a:"int"`), `{"a":1}} {`, `!not JSON`},
		{record("P", `a:`+record("Q", `b:"bytes","default":"\u00ff"`, `c:`+mapOf(`["int","string"]`))+`,"default":{"c":{"y":"s","x":1}}`), `{}`, `{"a":{"b":"\u00ff","c":{"x":1,"y":"s"}}}`},
		{record("P", `a:"double","default":"NaN"`, `b:"long","default":9007199254740993`, `c:`+array(suit)+`,"default":["HEARTS"]`, `d:`+pair+`,"default":"ab"`,
			`e:"float","default":0.1`, `f:["null","boolean"],"default":true`), `{}`, `{"a":"NaN","b":9007199254740993,"c":["HEARTS"],"d":"ab","e":0.1,"f":true}`},
		{`["null","string"]`, `{"string":"a"}`, `"a"`},
		{`["null","string"]`, `1`, `!the schema's string needs a string`},
		{`["null",` + millis + `]`, `1`, `"1970-01-01T00:00:00.001Z"`},
		{`["int","long","double"]`, `3000000000`, `{"long":3000000000}`},
		{`["int","string"]`, `{"int":"a"}`, `!needs a number`},
		{`["int","string"]`, `true`, `!fits no branch`},
		{`["double","string"]`, `"NaN"`, `"NaN"`},
		{`["double","string"]`, `{"double":"NaN"}`, `{"double":"NaN"}`},
		{`["string",` + suit + `]`, `"CLUBS"`, `!fits both string and Suit`},
		{`["string",` + mapOf(`"string"`) + `]`, `{"map":{"string":"a"}}`, `{"map":{"string":"a"}}`},
		{cards, `{"last4":"1"}`, `!fits both Card and Gift`},
		{`["int",` + record("x.P", `a:"int"`) + `]`, `{"P":{"a":1}}`, `{"a":1}`},
		{twins, strings.Repeat(`{"a":1,"b":1,"next":`, 3) + `null` + strings.Repeat(`}`, 3), `!fits no branch`},
		{twins, strings.Repeat(`{"next":`, 200) + `1` + strings.Repeat(`}`, 200), `!fits no branch`},
		{list, strings.Repeat(`{"next":`, 1000) + `null` + strings.Repeat(`}`, 1000), `!nested more than`},
	} {
		r := holding(t, c.schema)
		payload, err := r.FromJSON("R", []byte(`{"v":`+c.in+`}`))
		text, _ := r.ToJSON(payload)
		expect(t, c.schema+" "+c.in, strings.TrimSuffix(strings.TrimPrefix(string(text), `{"v":`), "}"), err, c.want)
	}
}
