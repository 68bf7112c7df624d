package avro_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/codec/avro"
	generated "github.com/kgen/kgen/schemas/avro/internal/sample"
)

func TestGeneratedTypesHoldEveryValue(t *testing.T) {
	typ := sample(t).Types[0][0]
	c, err := avro.Codec.Compile(typ.Schema)
	if err != nil {
		t.Fatal(err)
	}
	example, err := c.FromJSON(typ.Name, typ.Example)
	if err != nil {
		t.Fatal(err)
	}
	var first generated.Order
	if err := c.Unmarshal(typ.Name, c, example, &first); err != nil {
		t.Fatal(err)
	}
	if again, err := c.Marshal(typ.Name, first); err != nil || !bytes.Equal(again, example) {
		t.Fatalf("the example changed: %v", err)
	}

	want := first
	want.Status, want.Total, want.Tax = generated.StatusInProgress2, avro.NewDecimal(-1250, 2), nil
	want.PlacedAt = time.Date(1969, 7, 20, 20, 17, 40, 5e6, time.UTC)
	want.Payment = generated.OrderPayment{GiftsCard: &generated.GiftsCard{Last4: "0042"}}
	want.Attributes = map[string]generated.OrderAttributesValue{"a": {}, "b": {Long: new(int64(0))}, "c": {Array: &[]string{}}}
	want.Replaces = &first
	payload, err := c.Marshal(typ.Name, &want)
	if err != nil {
		t.Fatal(err)
	}
	got := first
	if err := c.Unmarshal(typ.Name, c, payload, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v, %v\nwant %+v", got, err, want)
	}

	printed, _ := json.Marshal(got)
	for _, part := range []string{`"total":-12.5,`, `"payment":{"com.gifts.Card":{"last4":"0042"}}`, `"status":"in_progress"`} {
		if !strings.Contains(string(printed), part) {
			t.Errorf("%s lacks %s", printed, part)
		}
	}
}
