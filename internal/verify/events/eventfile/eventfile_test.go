package eventfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kgen/kgen/specs"
)

var (
	orders  = specs.Input{Topic: "orders", Format: specs.Format{Codec: specs.CodecJSON}, IDFrom: "header:id"}
	typed   = specs.Input{Topic: "orders", IDFrom: "header:id", TypeFrom: "header:type", Events: []string{"Placed", "Cancelled"}}
	refunds = specs.Input{Topic: "refunds", IDFrom: "field:id", TypeFrom: "field:kind", Events: []string{"Issued"}}
	text    = specs.Input{Topic: "orders", Format: specs.Format{Codec: specs.CodecBytes}, IDFrom: "header:id"}
	avro    = specs.Input{Topic: "orders", Format: specs.Format{Codec: specs.CodecAvro}, IDFrom: "header:id"}
)

func read(text string, opts Options, inputs ...specs.Input) (string, error) {
	events, err := Read(strings.NewReader(text), specs.Spec{Inputs: inputs}, opts)
	var lines []string
	for _, e := range events {
		line := fmt.Sprintf("%d %s key=%s value=%s id=%s type=%s headers=%s", e.Line, e.Topic, e.Key, e.Value, e.ID, e.Type, e.Headers)
		for word, is := range map[string]bool{" plain": e.Plain, " ready": e.Ready, " tombstone": e.Value == nil} {
			if is {
				line += word
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), err
}

func TestReadsEachForm(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		opts             Options
		inputs           []specs.Input
	}{
		{name: "a value, as Windows saves it", text: "\ufeff\r\n{\"n\":1}\r\n", want: `2 orders key= value={"n":1} id= type= headers=[] plain`},
		{name: "UTF-16", text: "\xff\xfe{\x00}\x00\n\x00", want: `1 orders key= value={} id= type= headers=[] plain`},
		{name: "a value with a payload", text: `{"type":"x","payload":{}}`, want: `1 orders key= value={"type":"x","payload":{}} id= type= headers=[] plain`},
		{name: "a value with a field of that name", text: `{"unit":"C","value":3}`, want: `1 orders key= value={"unit":"C","value":3} id= type= headers=[] plain`},
		{name: "a value that is said to be one", text: `{"key":"k","value":3}`, opts: Options{Format: Values}, want: `1 orders key= value={"key":"k","value":3} id= type= headers=[] plain`},
		{name: "fields", text: `{"a":{"b":7},"n":"x"}`, opts: Options{KeyField: "a.b", IDField: "n"}, want: `1 orders key=7 value={"a":{"b":7},"n":"x"} id=x type= headers=[] plain`},
		{name: "a record", text: `{"key":"k","id":12345678901234567890,"headers":{"h":"v"},"value":{"n":1.10}}`, want: `1 orders key=k value={"n":1.10} id=12345678901234567890 type= headers=[{h v}]`},
		{name: "an id in a header", text: `{"headers":{"id":"e1"},"value":"text"}`, want: `1 orders key= value=text id=e1 type= headers=[{id e1}]`},
		{name: "a tombstone", text: `{"key_base64":"aw==","value":null}`, want: `1 orders key=k value= id= type= headers=[] tombstone`},
		{
			name: "kcat", text: `{"topic":"prod.orders","partition":2,"offset":9,"tstype":"create","ts":1,"broker":1,"headers":["id","e1","h",null],"key":"k","payload":"{\"n\":1}"}`,
			want: `1 orders key=k value={"n":1} id= type= headers=[{id e1} {h }] ready`,
		},
		{
			name: "dlq list", text: `{"id":"e1","topic":"orders","partition":0,"offset":1,"failed_at":"2026-01-01T00:00:00Z","error":"no","key":null,"value":"{","headers":[{"name":"id","value":"e1"}]}`,
			want: `1 orders key= value={ id= type= headers=[{id e1}] ready`,
		},
		{
			name: "dlq list with a schema", inputs: []specs.Input{avro},
			text: `{"topic":"orders","partition":0,"offset":1,"failed_at":"","key":"k","value":null,"value_base64":"AAAAAAn+","decoded_value":{"n":1},"headers":[{"name":"id","value":"e1"}]}`,
			want: `1 orders key=k value={"n":1} id=e1 type= headers=[{id e1}]`,
		},
		{
			name: "the type says the topic", inputs: []specs.Input{typed, refunds}, text: `{"kind":"Issued"}` + "\n" + `{"type":"Placed","key":"k","value":{}}`,
			want: `1 refunds key= value={"kind":"Issued"} id= type= headers=[] plain` + "\n" + `2 orders key=k value={} id= type=Placed headers=[]`,
		},
	} {
		if c.inputs == nil {
			c.inputs = []specs.Input{orders}
		}
		if got, err := read(c.text, c.opts, c.inputs...); got != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", c.name, got, err, c.want)
		}
	}
}

func TestRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for _, c := range []struct {
		text, want string
		inputs     []specs.Input
	}{
		{text: "\n", want: "it has no events"},
		{text: "{}\n{\n}", want: "line 2: it is not JSON"},
		{text: "[\n{}\n]", want: "it begins an array"},
		{text: "{\n}", inputs: []specs.Input{text}, want: "line 1: it is not JSON"},
		{text: "[\n{}\n]", inputs: []specs.Input{text}, want: "it begins an array"},
		{text: `{"topic":"orders","key":"a","payload":{}}`, want: `its value in "payload"`},
		{text: `{"Key":"a","Value":{}}`, want: `its value in "Value"`},
		{text: `{"Key":"a","value":{}}`, want: `its value in "value"`},
		{text: `[{},{}]`, want: "it is an array"},
		{text: "{\"n\":\"\xe9\"}", want: "not UTF-8"},
		{text: `{"id":"a","value":{}}`, want: "it could be a record"},
		{text: `{"key":"a","value":5}`, want: "it could be a record"},
		{text: `{"key":"a","header":{},"value":{}}`, want: `no record has the field "header"`},
		{text: `{"key":"a","id":"x","headers":{"id":"y"},"value":{}}`, want: "keep one"},
		{text: `{"topic":"other","value":{}}`, want: "the service reads orders"},
		{text: `{"key":"a","type":"Placed","value":{}}`, want: "has no types"},
		{text: strings.Repeat("{}\n", MaxEvents+1), want: "more than 500 events"},
		{text: strings.Repeat(" ", MaxBytes+1), want: "over 16 MiB"},
		{text: `{}`, inputs: []specs.Input{typed}, want: "it has no type at header:type"},
		{text: `{"key":"a","type":"Plcaed","value":{}}`, inputs: []specs.Input{typed}, want: "use one of those"},
		{text: `{}`, inputs: []specs.Input{typed, refunds}, want: "which of orders, refunds"},
		{text: `{"key":"a","value_base64":"AAAAAAn+"}`, inputs: []specs.Input{avro}, want: "a schema in your registry"},
	} {
		if c.inputs == nil {
			c.inputs = []specs.Input{orders}
		}
		if _, err := read(c.text, Options{}, c.inputs...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.text, err, c.want)
		}
	}
}
