package strictjson

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

type (
	parcel struct {
		ID     string                     `json:"id"`
		Status status                     `json:"status"`
		Items  []item                     `json:"items" nullable:"true"`
		At     *time.Time                 `json:"at,omitzero"`
		Note   Optional[string]           `json:"note,omitzero"`
		Unit   *string                    `json:"unit,omitzero" default:"kg"`
		Sizes  []*float64                 `json:"sizes,omitzero"`
		Refs   []reference                `json:"refs,omitzero"`
		Inner  *parcel                    `json:"inner,omitzero"`
		Others map[string]json.RawMessage `json:"-" as:"rest"`
	}
	item struct {
		SKU   string  `json:"sku" minLength:"1"`
		Count int64   `json:"count" minimum:"1"`
		Code  *uint64 `json:"code,omitzero"`
	}
	reference struct {
		Item *item  `as:"variant"`
		List []bool `as:"variant"`
	}
	status string
)

func (s status) Valid() bool { return s == "open" || s == "sent" }

// agree fails the test unless both decoders refuse the text, or both give the same value.
func agree(t *testing.T, text []byte) bool {
	var streamed, whole parcel
	p := planFor(reflect.TypeFor[parcel]())
	ok, err := stream(p, text, reflect.ValueOf(&streamed).Elem()), decodeTree(p, text, reflect.ValueOf(&whole).Elem())
	if ok != (err == nil) || ok && !reflect.DeepEqual(streamed, whole) {
		t.Fatalf("%s:\nstreamed %+v, %t\n   whole %+v, %v", text, streamed, ok, whole, err)
	}
	return ok
}

const minimal = `"id":"p1","status":"open","items":[]`

var members = strings.Fields(`"id":"p2" "id":null "id":1 "\u0069d":"\ud800" "ID":"x" "status":"lost" "status":"sent" "items":null "items":{}
	"items":[{"count":1e2,"sku":"a","code":0},{"sku":"é\n","count":1}] "items":[{"sku":"a","count":0}] "items":[{"sku":"a"}] "items":[null]
	"items":[{"sku":"a","count":1,"more":1}] "items":[{"sku":"a","count":1,"code":-1}] "at":"2025-01-02T03:04:05Z" "at":"now" "at":null
	"note":null "note":"" "unit":"g" "sizes":[] "sizes":[null,1.5,-0] "sizes":[0.10000000000000001] "sizes":[1e9999] "sizes":["1"]
	"refs":[[true],{"sku":"a","count":1},[false]] "refs":[1] "inner":{` + minimal + `} "inner":{} "inner":null "new":{"b":1,"a":[2.0]} "new":null "x":{"a":1,"a":1}`)

func TestStreamAgreesWithTheTree(t *testing.T) {
	const tries = 20_000
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range tries {
		parts := strings.Split(minimal, ",")
		for range random.IntN(4) {
			parts = append(parts, members[random.IntN(len(members))])
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		if agree(t, []byte("{"+strings.Join(parts[random.IntN(2):], ",")+"}")) {
			accepted++
		}
	}
	if accepted < tries/10 || accepted > tries*9/10 {
		t.Errorf("%d of %d texts were accepted, so one outcome was hardly tested", accepted, tries)
	}
}

func FuzzStream(f *testing.F) {
	for _, member := range members {
		f.Add([]byte("{" + minimal + "," + member + "}"))
	}
	f.Fuzz(func(t *testing.T, text []byte) { agree(t, text) })
}
