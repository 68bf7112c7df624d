package avro_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/codec"
)

func varint(n int64) string { return string(binary.AppendVarint(nil, n)) }

func TestUnmarshalChangesNoValue(t *testing.T) {
	for _, c := range []struct {
		schema, payload string
		into            any
		want            string
	}{
		{`"long"`, varint(128), int8(0), "out of range"},
		{`"long"`, varint(-1), uint(0), "out of range"},
		{`"double"`, "\x01\x00\x00\x00\x00\x00\xf0\x3f", float32(0), "without rounding"},
		{`["null","string"]`, "\x00", "", "use a pointer"},
		{`["long","string"]`, "\x00\x02", "", "does not match"},
		{`"bytes"`, "\x02a", [2]byte{}, "length 1"},
		{`{"type":"long","logicalType":"time-micros"}`, varint(math.MaxInt64), time.Second, "out of range"},
	} {
		r := holding(t, c.schema)
		err := r.Unmarshal("R", r, []byte(c.payload), holder(reflect.TypeOf(c.into)).Interface())
		expect(t, c.schema, "", err, "!"+c.want)
	}
}

func TestBadPayloads(t *testing.T) {
	doubling := record("E0")
	for i := 1; i < 60; i++ {
		doubling = record(fmt.Sprint("E", i), "a:"+doubling, fmt.Sprintf(`b:"E%d"`, i-1))
	}
	for _, c := range []struct{ schema, payload, want string }{
		{`"int"`, "", "ends in the middle"},
		{`"int"`, "\x02\x02", "1 bytes follow"},
		{`"int"`, varint(1 << 31), "out of range"},
		{`"long"`, strings.Repeat("\xff", 11), "more than 64 bits"},
		{`"boolean"`, "\x02", "not a boolean"},
		{`"string"`, "\x02\xff", "not valid UTF-8"},
		{`"string"`, varint(1 << 60), "claims"},
		{`"bytes"`, varint(-1), "claims"},
		{suit, "\x04", "index 2"},
		{`["null","int"]`, "\x01", "index -1"},
		{array(`"long"`), varint(1 << 60), "claims"},
		{array(`"null"`), varint(1 << 40), "claims"},
		{array(`"null"`), varint(math.MinInt64) + "\x00", "claims"},
		{array(array(record("Empty"))), varint(99) + strings.Repeat(varint(1000)+"\x00", 99) + "\x00", "claims"},
		{doubling, "", "take no bytes"},
		{mapOf(`"int"`), "\x04\x02a\x02\x02a\x04\x00", `field v["a"]: the map has this key twice`},
		{list, strings.Repeat("\x02", 1<<16), "nested more than"},
		{decimal(2, 0), "\x02\x64", "too large"},
		{decimal(2, 0), varint(1<<16) + strings.Repeat("\x01", 1<<16), "digits"},
		{`{"type":"bytes","logicalType":"big-decimal"}`, "\x0e\x02\x01" + varint(1<<30), "digits"},
	} {
		w, payload := holding(t, c.schema), []byte(c.payload)
		_, err := w.ToJSON(payload)
		expect(t, c.schema, "", err, "!"+c.want)
		for _, r := range []codec.Compiled{w, compile(t, record("R", "v:"+c.schema, `n:"int","default":0`))} {
			expect(t, c.schema, "", r.Unmarshal("R", w, payload, new(any)), "!"+c.want)
		}
	}
}
