package event_test

import (
	"testing"

	"github.com/kgen/kgen/engine/event"
)

const field = event.Field("meta.id")

func TestFieldID(t *testing.T) {
	for value, want := range map[string]string{
		`{"meta": {"id": "a\u00e9"}}`:               "aé",
		`{"meta":{"id":12345678901234567891}}`:      "12345678901234567891",
		"{\"meta\":{\"id\":\"a\xff\"}}":             "\"a\xff\"",
		`{"meta":{"id":"\ud800"}}`:                  `"\ud800"`,
		`{"meta":{"ID":"another field"},"id":"no"}`: "",
		`{"meta":{"id":null}}`:                      "",
		`{"meta":{"id":{"a":1}}}`:                   "",
		`{"meta":{"id":true}}`:                      "",
		`{"meta":[]}`:                               "",
		`not JSON`:                                  "",
		``:                                          "",
	} {
		if got := field.ID([]byte(value)); got != want {
			t.Errorf("%q has the id %q, want %q", value, got, want)
		}
	}
}

func TestFieldStamp(t *testing.T) {
	for _, tc := range []struct{ id, value, wantID, wantValue string }{
		{"", `{"meta":{"id":7}, "n":1}`, "7", `{"meta":{"id":7}, "n":1}`},
		{"e1", `{"n":12345678901234567891}`, "e1", `{"meta":{"id":"e1"},"n":12345678901234567891}`},
		{"e1", `{"meta":{"id":"","x":1}}`, "e1", `{"meta":{"id":"e1","x":1}}`},
		{id: "e1", value: `{"meta":{"id":"e2"}}`},
		{id: "e1", value: `{"meta":{"id":[1]}}`},
		{id: "e1", value: `[]`},
	} {
		e, err := event.Event{ID: tc.id, Value: []byte(tc.value)}.Identified(field.Stamp)
		if refused := tc.wantID == ""; refused != (err != nil) || !refused && (e.ID != tc.wantID || string(e.Value) != tc.wantValue) {
			t.Errorf("%q with the id %q became %q with %q: %v", tc.value, tc.id, e.Value, e.ID, err)
		}
	}
}

func TestStampHeaderReplacesAForwardedID(t *testing.T) {
	given := event.Headers{{Key: "ce_id", Value: []byte("the input's")}}
	e, err := event.Event{Headers: given}.Identified(event.StampHeader("ce_id"))
	if err != nil || e.ID == "" || len(e.Headers) != 1 || string(e.Headers.Get("ce_id")) != e.ID || string(given.Get("ce_id")) != "the input's" {
		t.Errorf("got %+v, %v; the caller's headers are now %q", e, err, given)
	}
}
