package fastjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

type (
	order struct {
		ID       string    `json:"id"`
		Serial   int64     `json:"serial,string"`
		PlacedAt time.Time `json:"placed_at"`
		Lines    []line    `json:"lines"`
		Note     string    `json:"note,omitzero"`
		Rush     bool      `json:"rush,omitempty"`
		Parent   *order    `json:"parent"`
		Counts   map[string]int
		Extra    json.RawMessage `json:"extra"`
		From     *netip.Addr     `json:"from"`
		Ignored  int             `json:"-"`
		*Audit
	}
	line struct {
		SKU   string  `json:"sku"`
		Price float64 `json:"price"`
	}
	Audit struct{ By, Reason string }
)

const required = `"id":"o1","serial":"7","placed_at":"2025-01-02T03:04:05Z"`

func TestRefusesWhatWouldBeGuessedAt(t *testing.T) {
	for text, want := range map[string]string{
		`null`:                        "the value is null",
		`{}`:                          "id: the field is missing or null",
		`{"id":"o1","serial":"7"}`:    "placed_at: the field is missing or null",
		`{%s,"id":null}`:              "id: the field is missing or null",
		`{%s,"serial":null}`:          "serial: the field is missing or null",
		`{%s,"serial":"null"}`:        "serial: the field is missing or null",
		`{%s,"placed_at":null}`:       "placed_at: the field is missing or null",
		`{%s,"lines":[{"sku":"a"}]}`:  "lines[0].price: the field is missing or null",
		`{%s,"lines":[null]}`:         "lines[0]: the value is null",
		`{%s,"Counts":{"a b":null}}`:  `Counts["a b"]: the value is null`,
		`{%s,"parent":{"id":"o2"}}`:   "parent.serial: the field is missing or null",
		`{%s,"By":"me"}`:              "Reason: the field is missing or null",
		"{%s,\"note\":\"M\xfcller\"}": "note: the string is not valid UTF-8: send the text as UTF-8",
		"{%s,\"added\":[\"\xfc\"]}":   "added: the string is not valid UTF-8",
		`{%s,"note":"\ud800"}`:        `note: \ud800 is half of a surrogate pair, and no character: send the text as UTF-8`,
		`{%s,"Counts":{"\udc00":1}}`:  `Counts: in a key: \udc00 is half`,
		`{%s,"extra":["\ud800x"]}`:    `extra: \ud800 is half`,
	} {
		text = strings.Replace(text, "%s", required, 1)
		if err := json.Unmarshal([]byte(text), new(order)); err != nil {
			t.Errorf("%s: encoding/json refuses it too: %v", text, err)
		}
		got, err := Decode[order]([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || !reflect.DeepEqual(got, order{}) {
			t.Errorf("%s: got %+v, %v, want %s", text, got, err, want)
		}
	}
	type quoted struct {
		S string `json:",string"`
	}
	if got, err := Decode[quoted]([]byte(`{"S":"\"\\ud800\""}`)); err == nil {
		t.Errorf("half a pair in a string in a string became %q", got.S)
	}
}

func TestAcceptsWhatIsOptional(t *testing.T) {
	for _, more := range []string{
		``,
		`,"lines":null,"note":null,"rush":null,"parent":null,"Counts":null,"extra":null,"from":null`,
		`,"by":"me","REASON":"\ufffd \ud83d\ude00","added":{"cut":"\ud83d"},"-":1`,
	} {
		text := []byte("{" + required + more + "}")
		if _, err := Decode[order](text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		compare(t, reflect.TypeFor[order](), text)
	}
}

func TestValueSharesNothingWithTheText(t *testing.T) {
	type all struct {
		S string
		B []byte
		N json.Number
		R json.RawMessage
		M map[string]any
	}
	text := []byte(`{"S":"abc","B":"YWJj","N":123,"R":[12],"M":{"key":["abc"]}}`)
	got, err := Decode[all](text)
	clear(text)
	if want := (all{"abc", []byte("abc"), "123", []byte("[12]"), map[string]any{"key": []any{"abc"}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNestingHasTheSameLimit(t *testing.T) {
	type nest []nest
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		arrays := strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1)
		for goType, text := range map[reflect.Type]string{
			reflect.TypeFor[nest]():            "[" + arrays + "]",
			reflect.TypeFor[any]():             "[" + arrays + "]",
			reflect.TypeFor[json.RawMessage](): "[" + arrays + "]",
			reflect.TypeFor[struct{}]():        `{"unknown":` + arrays + "}",
		} {
			if accepted := compare(t, goType, []byte(text)); accepted != (depth == maxDepth) {
				t.Errorf("%s at depth %d: accepted = %t", goType, depth, accepted)
			}
		}
	}
}

var errPicky = errors.New("not that")

type picky struct{}

func (*picky) UnmarshalJSON([]byte) error { return errPicky }

func TestErrorsKeepTheirTypes(t *testing.T) {
	if _, err := Decode[[]picky]([]byte(`[1]`)); !errors.Is(err, errPicky) {
		t.Errorf("got %v, want the method's error", err)
	}
	_, err := Decode[line]([]byte(`{"price":"1"}`))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || wrong.Field != "price" {
		t.Errorf("got %v, want the error of encoding/json", err)
	}
}

type cents int64

func (c *cents) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*int64)(c)) }

func TestTypeErrorOfAMethodNamesTheField(t *testing.T) {
	type bill struct{ Net, Tax cents }
	_, err := Decode[[]bill]([]byte(`[{"Net":1,"Tax":"2"}]`))
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || !strings.HasPrefix(err.Error(), "[0].Tax: ") {
		t.Errorf("got %v, want a type error at [0].Tax", err)
	}
}

func TestFirstUseFromManyGoroutines(t *testing.T) {
	type node struct {
		N    int
		Next *node
	}
	var all sync.WaitGroup
	for n := range 8 {
		all.Go(func() {
			if got, err := Decode[node](fmt.Appendf(nil, `{"N":0,"Next":{"N":%d}}`, n)); err != nil || got.Next.N != n {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	all.Wait()
}

func BenchmarkDecode(b *testing.B) {
	type deposit struct {
		Account string `json:"account"`
		Amount  int64  `json:"amount"`
	}
	measure[deposit](b, "deposit", `{"account":"account-417","amount":1234567}`)
	measure[order](b, "order", `{`+required+`,"lines":[{"sku":"A-1001","price":19.99},{"sku":"B-20","price":5},{"sku":"C-3","price":0.5}],
		"note":"Leave it with Mrs Müller, next door.","counts":{"boxes":2,"bags":1},"from":"192.0.2.1","added":{"tags":["a","b"]},"by":"web","reason":"checkout"}`)
}

func measure[T any](b *testing.B, name, value string) {
	text := []byte(value)
	b.Run(name+"/fastjson", func(b *testing.B) {
		for b.Loop() {
			if _, err := Decode[T](text); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run(name+"/standard", func(b *testing.B) {
		for b.Loop() {
			if err := json.Unmarshal(text, new(T)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// A link's method counts its calls, and is strict by way of Decode.
type link struct {
	N    int
	Next *link
}

var linkCalls int

func (l *link) UnmarshalJSON(text []byte) error {
	type plain link
	linkCalls++
	p, err := Decode[plain](text)
	*l = link(p)
	return err
}

func TestFaultDeepInsideMethodsCallsEachOnce(t *testing.T) {
	const depth = 12
	linkCalls = 0
	_, err := Decode[link]([]byte(strings.Repeat(`{"N":1,"Next":`, depth) + `{}` + strings.Repeat(`}`, depth)))
	if !errors.Is(err, errAbsent) || linkCalls != depth+1 {
		t.Errorf("%d calls gave the error %v", linkCalls, err)
	}
}
