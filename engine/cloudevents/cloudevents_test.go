package cloudevents_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/cloudevents"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

const (
	structured = "content-type=application/cloudevents+json"
	required   = `"specversion":"1.0","id":"1","source":"/a","type":"T"`
	binary     = "ce_id=1 ce_source=/a ce_specversion=1.0 ce_type=T"
)

var usual = service.Attributes{Source: "/s", Type: "Usual"}

// headers parses NAME=VALUE pairs that are separated by spaces.
func headers(pairs string) (all event.Headers) {
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		all = append(all, event.Header{Key: name, Value: []byte(value)})
	}
	return all
}

// sorted undoes headers.
func sorted(all event.Headers) string {
	var pairs []string
	for _, h := range all {
		pairs = append(pairs, h.Key+"="+string(h.Value))
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

func TestEitherModeIsReadAsBinary(t *testing.T) {
	for _, c := range []struct{ headers, value, wantHeaders, wantValue string }{
		{binary, "raw", binary, "raw"},
		{structured, `{` + required + `,"data": {"a": 1} }`, binary + " content-type=application/json", `{"a": 1}`},
		{"", "\ufeff{" + required + `,"data":"text"}`, binary + " content-type=application/json", `"text"`},
		{
			"Content-Type=Application/CloudEvents+JSON;charset=UTF-8 ce_id=stale other=stays",
			`{` + required + `,"datacontenttype":"text/xml","data":"<a/>","xa":12345678901234567890,"xb":true,"xc":null}`,
			binary + " ce_xa=12345678901234567890 ce_xb=true content-type=text/xml other=stays", "<a/>",
		},
		{structured, `{` + required + `,"datacontenttype":"a/b+json;v=1","data":"s"}`, binary + " content-type=a/b+json;v=1", `"s"`},
		{structured, `{` + required + `,"data":null,"data_base64":"AAE="}`, binary, "\x00\x01"},
		{structured, `{` + required + `}`, binary, ""},
	} {
		r := &kgo.Record{Headers: headers(c.headers), Value: []byte(c.value)}
		got, err := cloudevents.Binary.Unwrap(r)
		if err != nil || sorted(got.Headers) != c.wantHeaders || string(got.Value) != c.wantValue || got.Value == nil {
			t.Errorf("%s gave %+v, %v", c.value, got, err)
		}
		if string(r.Value) != c.value || sorted(r.Headers) != sorted(headers(c.headers)) {
			t.Errorf("%s was changed to %+v", c.value, r)
		}
	}
}

func TestWhatIsNoCloudEventIsRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct{ headers, value, want string }{
		{"", `{"a":1}`, "neither the header ce_specversion"},
		{"ce-specversion=1.0 ce-id=1", "x", "as in Kafka"},
		{"ce_specversion=1.0 ce_id=1 ce_type=T", "x", "lacks the attribute source"},
		{binary + " ce_specversion=0.3", "x", `specversion is "0.3"`},
		{"content-type=application/cloudevents-batch+json", "[]", "a batch"},
		{"content-type=application/cloudevents+avro", "x", "in the format"},
		{structured, `[{` + required + `}]`, "not a JSON object"},
		{structured, `{` + required, "not JSON"},
		{structured, `{` + required + ",\"id\":\"\xff\"}", "UTF-8"},
		{structured, `{` + required + `,"id":7}`, "id is 7, and must be a string"},
		{structured + " " + binary, `{"specversion":"1.0"}`, "lacks the attribute id"},
		{structured, `{` + required + `,"data":1,"data_base64":"AA=="}`, "both"},
		{structured, `{` + required + `,"data_base64":"?"}`, "base64"},
	} {
		_, err := cloudevents.Binary.Unwrap(&kgo.Record{Headers: headers(c.headers), Value: []byte(c.value)})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s %s gave %v, want %q", c.headers, c.value, err, c.want)
		}
	}
}

func TestWrapKeepsTheEventsOwnAttributes(t *testing.T) {
	const plain = "ce_id=e ce_source=/s ce_specversion=1.0 ce_type=Usual content-type=application/json"
	for given, want := range map[string]string{
		"": plain,
		"ce_type=T ce_source=/mine ce_x=1 ce_x=2 content-type=a/b h=1": "ce_id=e ce_source=/mine ce_specversion=1.0 ce_type=T ce_x=2 content-type=a/b h=1",
		"ce_id=e":                     plain,
		"ce_id=other ce_source=/mine": "which is not its ID",
		"ce_time=yesterday":           "RFC 3339",
		"ce_Tenant=a":                 "a-z and 0-9",
		"ce_data=a":                   "a-z and 0-9",
		"ce_source=http://%":          "URI",
		"ce_subject=\xff":             "UTF-8",
		structured:                    "a CloudEvent already",
	} {
		e, err := cloudevents.Binary.Wrap(event.Event{ID: "e", Value: []byte("{}"), Headers: headers(given)}, usual)
		if err == nil && sorted(e.Headers) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %s, %v", given, sorted(e.Headers), err)
		}
	}
}

func TestOutputInheritsNothingThatIsFalseOfIt(t *testing.T) {
	const inherited = binary + " content-type=a/b ce_x=1"
	input := &kgo.Record{Headers: headers(inherited), Value: []byte("same")}
	for want, output := range map[string]event.Event{
		"ce_type=T ce_x=1 content-type=a/b": {Headers: headers(inherited), Value: input.Value},
		"ce_x=1":                            {Headers: headers(inherited), Data: 1},
		"ce_source=/a ce_type=T ce_x=1":     {Headers: headers(inherited + " ce_source=/a ce_type=T"), Data: 1},
	} {
		if got := sorted(cloudevents.Binary.Disown(output, input)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStructuredModeWritesJSONButLeavesATombstone(t *testing.T) {
	e, err := cloudevents.Structured.Wrap(event.Event{ID: "e", Value: []byte(`{"a": 1}`), Headers: headers("ce_subject=\"x\" h=1")}, usual)
	const want = `{"specversion":"1.0","id":"e","source":"/s","type":"Usual","subject":"\"x\"","datacontenttype":"application/json","data":{"a": 1}}`
	if err != nil || string(e.Value) != want || sorted(e.Headers) != structured+"; charset=UTF-8 h=1" {
		t.Errorf("got %s with %s, %v", e.Value, sorted(e.Headers), err)
	}
	e, err = cloudevents.Structured.Wrap(event.Event{ID: "e"}, usual)
	if err != nil || e.Value != nil || sorted(e.Headers) != "ce_id=e ce_source=/s ce_specversion=1.0 ce_type=Usual" {
		t.Errorf("the tombstone is %q with %s, %v", e.Value, sorted(e.Headers), err)
	}
}

// FuzzStructured checks that whatever is read can be written and read again unchanged, and
// that any data reads the same in both modes.
func FuzzStructured(f *testing.F) {
	f.Add([]byte(`{`+required+`,"data":{"a":1},"x":1}`), "")
	f.Add([]byte(`{`+required+`,"data_base64":"AAE="}`), "application/json")
	f.Add([]byte(`{`+required+`,"datacontenttype":"text/plain","data":"é"}`), "text/plain")
	f.Add([]byte{}, "text/plain; charset=latin1")
	f.Add([]byte("null"), "text/json")
	f.Fuzz(func(t *testing.T, value []byte, contentType string) {
		events := []event.Event{{ID: "e", Value: append([]byte{}, value...), Headers: event.Headers{{Key: "content-type", Value: []byte(contentType)}}}}
		if r, err := cloudevents.Binary.Unwrap(&kgo.Record{Headers: headers(structured), Value: events[0].Value}); err == nil {
			events = append(events, event.Event{ID: string(event.Headers(r.Headers).Get("ce_id")), Value: r.Value, Headers: r.Headers})
		}
		for _, e := range events {
			inBinary, err := cloudevents.Binary.Wrap(e, usual)
			if err != nil {
				continue
			}
			wrapped, _ := cloudevents.Structured.Wrap(e, usual)
			got, err := cloudevents.Binary.Unwrap(&kgo.Record{Headers: wrapped.Headers, Value: wrapped.Value})
			if err != nil {
				t.Fatalf("%s cannot be read: %v", wrapped.Value, err)
			}
			// White space around JSON cannot be told from that of the envelope.
			same := bytes.Equal(got.Value, e.Value) || bytes.Contains(wrapped.Value, e.Value) && bytes.Equal(got.Value, bytes.TrimSpace(e.Value))
			if !same || got.Value == nil || sorted(got.Headers) != sorted(inBinary.Headers) {
				t.Fatalf("%s was read as %q with %s", wrapped.Value, got.Value, sorted(got.Headers))
			}
		}
	})
}
