package schemas

import (
	_ "embed"
	"encoding/json"
	"flag"
	"maps"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/strictjson"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

var (
	//go:embed order.bundle.json
	orderSchema string
	//go:embed order.example.json
	orderExample []byte
	//go:embed odd.example.json
	oddExample []byte
)

func parse(t rapid.TB, text []byte) map[string]any {
	t.Helper()
	tree, err := jsontree.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	object, _ := tree.(map[string]any)
	return object
}

// order returns a valid order in which the members are added or replaced.
func order(t testing.TB, members string) []byte {
	object := parse(t, []byte(`{"id":"o-1","kind":"order","status":"open","lines":[],"placedAt":"2025-01-02T03:04:05Z","parent":null,"currency":"CHF"}`))
	maps.Copy(object, parse(t, []byte("{"+members+"}")))
	return jsontree.Append(nil, object)
}

func passOn[T any](t *testing.T, text []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	again, err := json.Marshal(v)
	if err != nil || jsontree.Canonical(parse(t, again)) != jsontree.Canonical(parse(t, text)) {
		t.Errorf("%s became %s, %v", text, again, err)
	}
	return v
}

func TestValuesSurviveBeingPassedOn(t *testing.T) {
	for _, members := range []string{
		``, `"note":null`, `"note":""`, `"tags":[]`, `"counts":{}`, `"counts":{"a":null,"b":0}`, `"extension":null`, `"status":""`,
		`"ID":"other","new":{"n":123456789012345678901234567890}`,
		`"lines":[{"sku":"a","quantity":1.0,"price":19.990},{"sku":"b","quantity":1e2}]`,
		`"serial":18446744073709551615`, `"total":0.1234567890123456789012345`, `"reference":9007199254740993`, `"reference":"7"`,
		`"placedAt":"2025-01-02T03:04:05.123456789+05:45"`, `"position":[0]`, `"position":[0,0]`, `"rule":false`,
		`"payment":{"method":"transfer","iban":"x","last4":"1"}`,
	} {
		passOn[Order](t, order(t, members))
	}
	passOn[Order](t, orderExample)
	passOn[Odd](t, oddExample)
	odd := passOn[Odd](t, []byte(`{"type":"t","user_id":"a","userId":"b","a,b":false,"":true,"list":null,"名前":null,"tree":[[],[[]]],
		"row":["a",1,2],"say \"\u0060\\":"","pet":{"species":"Dog"},"more":1}`))
	if *odd.UserID != "a" || *odd.UserID2 != "b" || odd.Pet.Dog == nil || odd.AdditionalProperties["more"] != 1 {
		t.Errorf("got %+v", odd)
	}
}

func TestDecodingNamesTheFault(t *testing.T) {
	for members, want := range map[string]string{
		`"id":null`:                                    "id: got null, want a string",
		`"id":"x"`:                                     `id: "x" does not match the pattern`,
		`"kind":"refund"`:                              `kind: got "refund", want "order"`,
		`"status":"OPEN"`:                              `status: "OPEN" is not a value of the enum OrderStatus`,
		`"tags":null`:                                  "tags: got null, want an array",
		`"shipTo":null`:                                "shipTo: got null, want an object",
		`"tags":["a","a"]`:                             "tags: the items at 0 and 1 are equal",
		`"tags":["123456789"]`:                         "tags[0]: the length is 9, want at most 8",
		`"lines":[{"SKU":"a","quantity":1}]`:           "lines[0].sku: this property is required",
		`"lines":[{"sku":"a","quantity":0}]`:           "lines[0].quantity: got 0, want at least 1",
		`"lines":[{"sku":"a","quantity":1.5}]`:         "got 1.5, want an integer",
		`"counts":{"a":9223372036854775808}`:           "counts.a: 9223372036854775808 is outside the range of int64",
		`"position":[9007199254740993]`:                "position[0]: a float64 would change 9007199254740993",
		`"position":[1e-400]`:                          "a float64 would change",
		`"weight":1e400`:                               "a float64 would change",
		`"position":[1,2,3]`:                           "position: the length is 3, want at most 2",
		`"total":"1"`:                                  `total: got "1", want a decimal number`,
		`"shipTo":{"country":"CH","x":1}`:              "shipTo.x: the schema allows no such property",
		`"reference":true`:                             "reference: got true, want one of String, Integer",
		`"payment":{"method":"transfer"}`:              "payment.iban: this property is required",
		`"placedAt":"2016-12-31T23:59:60Z"`:            "leap second",
		`"placedAt":"2025-01-02T3:04:05Z"`:             "want a date-time",
		`"placedAt":"2025-01-02T03:04:05.0000000001Z"`: "finer than",
	} {
		v := Order{ID: "kept"}
		if err := json.Unmarshal(order(t, members), &v); err == nil || !strings.Contains(err.Error(), want) || v.ID != "kept" {
			t.Errorf("%s: got %v and the id %q, want %s", members, err, v.ID, want)
		}
	}
	if err := json.Unmarshal([]byte("null"), new(Order)); err == nil {
		t.Error("null is an order")
	}
}

func TestDecodingReplacesTheValueAndAddsDefaults(t *testing.T) {
	v := Order{Tags: []string{"old"}}
	err := json.Unmarshal([]byte(`{"id":"o-1","kind":"order","status":"open","lines":[],"placedAt":"2025-01-02t03:04:05z","parent":null,"weight":0.10000000000000001}`), &v)
	if err != nil || v.Tags != nil || *v.Currency != "EUR" || *v.Weight != 0.1 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestEncoding(t *testing.T) {
	valid := Order{ID: "o-1", Status: OrderStatusOpen, PlacedAt: time.Date(1890, 1, 1, 0, 0, 30, 0, time.FixedZone("", 30))}
	text, err := json.Marshal(valid)
	if want := `{"id":"o-1","kind":"order","status":"open","lines":[],"placedAt":"1890-01-01T00:00:00Z","parent":null}`; string(text) != want {
		t.Errorf("got %s, %v, want %s", text, err, want)
	}
	for want, change := range map[string]func(*Order){
		"status: \"lost\" is not a value":    func(v *Order) { v.Status = "lost" },
		"tags[0]: the string is not valid":   func(v *Order) { v.Tags = []string{"\xff"} },
		"weight: JSON has no number":         func(v *Order) { v.Weight = new(math.NaN()) },
		"total: got \"1,5\"":                 func(v *Order) { v.Total = new(json.Number("1,5")) },
		"payment: no variant is set":         func(v *Order) { v.Payment = &OrderPayment{} },
		"both Card and Transfer are set":     func(v *Order) { v.Payment = &OrderPayment{&Card{}, &Transfer{}} },
		"note: both Value and Null":          func(v *Order) { v.Note = strictjson.Optional[string]{Value: new(""), Null: true} },
		"extension: not JSON":                func(v *Order) { v.Extension = []byte("{") },
		"id: this property has a field":      func(v *Order) { v.AdditionalProperties = map[string]json.RawMessage{"id": nil} },
		"placedAt: Time.MarshalText: year":   func(v *Order) { v.PlacedAt = v.PlacedAt.AddDate(9000, 0, 0) },
		"arrays and objects are nested more": func(v *Order) { v.Parent = v },
	} {
		v := valid
		change(&v)
		if _, err := json.Marshal(v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := json.Marshal(OddRow{Rest: []int64{1}}); err == nil {
		t.Error("an item moved to the place of one that is absent")
	}
	if text, err := json.Marshal(OddMixed{Bool: new(false)}); err == nil {
		t.Errorf("false became %s", text)
	}
}

func compile(t testing.TB) codec.Compiled {
	compiled, err := jsonschema.Codec.Compile(&codec.Schema{Text: orderSchema})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// If each level tried both branches in full, this would not end.
func TestUnionsInsideUnions(t *testing.T) {
	compiled := compile(t)
	for innermost, valid := range map[string]bool{"true": true, "7": false} {
		text := order(t, `"rule":`+strings.Repeat(`{"some":1,"of":`, 80)+innermost+strings.Repeat("}", 80))
		for _, err := range []error{json.Unmarshal(text, new(Order)), compiled.Unmarshal("Order", compiled, text, new(Order))} {
			if (err == nil) != valid {
				t.Errorf("around %s: got %v", innermost, err)
			}
		}
	}
}

func maybe[T any](t *rapid.T, name string, g *rapid.Generator[T]) *T {
	return rapid.Ptr(g, true).Draw(t, name)
}

func drawOrder(t *rapid.T) Order {
	v := Order{
		ID: rapid.StringMatching(`o-[0-9]+`).Draw(t, "id"), Kind: "order", Lines: []OrderLine{},
		Status:   rapid.SampledFrom([]OrderStatus{OrderStatusOpen, OrderStatusOnHold2, OrderStatusEmpty}).Draw(t, "status"),
		PlacedAt: time.Unix(rapid.Int64Range(-6e10, 2e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds")).UTC(),
		Currency: new(rapid.String().Draw(t, "currency")),
		Serial:   maybe(t, "serial", rapid.Uint64()),
		Position: &OrderPosition{rapid.Float64().Draw(t, "lat"), maybe(t, "lon", rapid.Float64())},
		Counts:   rapid.MapOf(rapid.String(), rapid.Ptr(rapid.Int64(), true)).Draw(t, "counts"),
		Note:     rapid.SampledFrom([]strictjson.Optional[string]{{}, strictjson.Null[string](), strictjson.Some("")}).Draw(t, "note"),
	}
	if rapid.Bool().Draw(t, "card") {
		v.Payment = &OrderPayment{Card: &Card{Method: "card", Payer: maybe(t, "payer", rapid.String())}}
		v.Reference = &StringOrInteger{Integer: new(rapid.Int64().Draw(t, "reference"))}
	} else if rapid.Bool().Draw(t, "nested") {
		v.Parent = new(drawOrder(t))
	}
	return v
}

func TestRoundTrip(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		_ = seed.Value.Set("18")
	}
	compiled := compile(t)
	rapid.Check(t, func(t *rapid.T) {
		want := drawOrder(t)
		var plain, registered Order
		text, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(text, &plain)
		}
		if err != nil || !reflect.DeepEqual(plain, want) {
			t.Fatalf("%s gave %+v, %v", text, plain, err)
		}
		payload, err := compiled.Marshal("Order", &want)
		if err == nil {
			err = compiled.Unmarshal("Order", compiled, payload, &registered)
		}
		if err != nil || !reflect.DeepEqual(registered, want) {
			t.Fatalf("%s gave %+v, %v", payload, registered, err)
		}
	})
}

// FuzzUnmarshal checks that the types accept no order that the validator refuses, and can
// write each one that they read.
func FuzzUnmarshal(f *testing.F) {
	f.Add(orderExample)
	f.Add(order(f, `"rule":{"all":true,"of":{"some":1,"of":false}},"note":null,"x":[1.0]`))
	compiled := compile(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second Order
		if json.Unmarshal(text, &first) != nil {
			return
		}
		if _, err := compiled.FromJSON("Order", text); err != nil {
			t.Fatalf("the validator says: %v", err)
		}
		again, err := json.Marshal(first)
		if err == nil {
			err = json.Unmarshal(again, &second)
		}
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("it became %s, %v", again, err)
		}
	})
}
