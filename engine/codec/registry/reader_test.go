package registry_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

func TestRecordInAnotherFormatIsADeadLetterThatSaysWhatItLooksLike(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	protobuf, _, err := f.registry.Fake.RegisterSchema("other", sr.Schema{Schema: "message M {}", Type: sr.TypeProtobuf})
	f.must(err)
	good := f.register("in-value", orderSchema)
	cases := []struct{ value, want string }{
		{`{"item":"a"}`, "plain JSON"},
		{"hello, world\n", "looks like text"},
		{"Obj\x01\x04\x14avro", "Avro container file"},
		{"\xc3\x01abcdefgh\x02", "single-object encoding"},
		{"\x0a\x01a\x10\x64", "Protobuf without"},
		{"", "is empty"},
		{"\x00\x00\x00", "cut short"},
		{"\x00\x00\x00\x00\x00\x00\x00\x00\x07x", "8-byte ids"},
		{string(wire(protobuf, "\x00")), "language is Protobuf, and the service reads Avro"},
		{string(wire(f.register("refunds", toy{Type: "shop.Refund"}), `{"item":"a"}`)), `has the type "shop.Refund", and not shop.Order`},
		{string(wire(good, `{"it`)), "unexpected end"},
	}
	for _, c := range cases {
		f.Produce("in", &kgo.Record{Key: []byte("k"), Value: []byte(c.value)})
	}
	f.Produce("in", item(good, "good"))
	f.run(routes{"in": f.noting()})
	f.AwaitCommit("g", "in", 0, int64(len(cases)+1))
	f.awaitHandled("good")
	letters := f.letters()
	if len(letters) != len(cases) {
		t.Fatalf("there are %d dead letters", len(letters))
	}
	for i, c := range cases {
		if wantText(t, headerOf(letters[i], "kafka_dlt-exception-message"), c.want); string(letters[i].Value) != c.value {
			t.Errorf("the letter of %q holds %q", c.value, letters[i].Value)
		}
	}
}

func TestWritersSchemaIsFoundWithItsImportsOrByAHeader(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Formats["in"] = codec.Format{Value: types(orderType), Key: types(keyType)}
	})
	f.register("units", toy{Type: "Unit"})
	f.register("money", toy{Type: "Money", Imports: []string{"unit"}}, sr.SchemaReference{Name: "unit", Subject: "units", Version: 1})
	id := f.register("in-value", toy{Type: "shop.Order", Imports: []string{"a/money"}}, sr.SchemaReference{Name: "a/money", Subject: "money", Version: 1})
	keyID := f.register("in-key", toy{Type: "string"})
	registered, _ := f.registry.Fake.GetSchema("in-value", 1)
	guid := uuid.MustParse(registered.GUID)
	f.Produce("in",
		&kgo.Record{Key: wire(keyID, `"k1"`), Value: wire(id, `{"item":"prefix"}`)},
		&kgo.Record{Key: []byte(`"k2"`), Value: []byte(`"item":"guid"}`), Headers: event.Headers{
			{Key: "__value_schema_id", Value: slices.Concat([]byte{1}, guid[:], []byte("{"))}, // as Protobuf's indexes are
			{Key: "__key_schema_id", Value: wire(keyID, "")},
			{Key: "other", Value: []byte("stays")},
		}},
		&kgo.Record{Key: wire(keyID, `"k3"`)},
		&kgo.Record{Key: []byte("plain"), Value: wire(id, `{"item":"bad key"}`)},
	)
	f.run(routes{"in": chain{Decode: decode[order], Handle: func(_ context.Context, _ service.Nothing, msg consumer.Message[order]) ([]event.Event, error) {
		var key string
		err := msg.UnmarshalKey(&key)
		if err == nil {
			f.handled.Add(fmt.Sprintf("%s %s %t %d", key, msg.Value.Item, msg.Tombstone, len(msg.Headers)))
		}
		return nil, err
	}}})
	f.AwaitCommit("g", "in", 0, 4)
	f.awaitHandled("k1 prefix false 0", "k2 guid false 1", "k3  true 0")
	wantText(t, f.listing(), `"decoded_value":{"item":"bad key"}`, `"decode_error":"the key does not begin with a schema's id: it looks like text`)
}

func TestRecordIsRoutedByItsSchemaOrAField(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]service.TypeSource{"schema": service.TypeFromSchema(), "field": service.TypeFromField("kind")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, func(d *service.Definition) {
				d.Formats["in"] = codec.Format{Value: types(orderType, refundType), Subjects: codec.TopicRecordName}
				d.Inputs = []service.Input{{
					Topic: "in", ID: service.IDFromField("id"),
					Types: service.Types{From: from, Handled: []string{"Placed", "Refunded"}, Ignored: []string{"Viewed"}},
				}}
			})
			for i, names := range [][2]string{{"shop.Order", "Placed"}, {"shop.Refund", "Refunded"}, {"shop.Viewed", "Viewed"}, {"shop.Lost", "shop.Lost"}} {
				f.Produce("in", &kgo.Record{Value: wire(f.register(names[0], toy{Type: names[0]}), fmt.Sprintf(`{"id":"e%d","kind":%q}`, i, names[1]))})
			}
			f.Produce("in", kgo.StringRecord(`{"kind":"Placed"}`))
			f.run(routes{"Placed": notingIDs[order](f, "order "), "Refunded": notingIDs[refund](f, "refund ")})
			f.AwaitCommit("g", "in", 0, 5)
			f.awaitHandled("order e0", "refund e1")
			if wantText(t, f.listing(), `the record's type is \"shop.Lost\"`, "plain JSON"); len(f.letters()) != 2 {
				t.Errorf("the dead letters are %s", f.listing())
			}
		})
	}
}

func notingIDs[E any](f *fixture, prefix string) service.Chain[E, service.Nothing] {
	return service.Chain[E, service.Nothing]{
		Decode: decode[E],
		HandleBatch: func(_ context.Context, _ service.Nothing, msgs []consumer.Message[E]) ([][]event.Event, error) {
			for _, msg := range msgs {
				f.handled.Add(prefix + msg.ID)
			}
			return nil, nil
		},
	}
}

func TestUnknownIDIsADeadLetterAmongGoodRecordsAndCanBeReplayed(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	good, broken := f.register("in-value", orderSchema), f.register("broken", toy{})
	const unknown = 3
	f.Produce("in", item(unknown, "a"), item(unknown, "b"), item(unknown, "c"), item(unknown, "d"), item(broken, "e"), item(good, "good"))
	svc, _ := f.run(routes{"in": f.noting()})
	f.AwaitCommit("g", "in", 0, 6)
	wantText(t, f.listing(), "names schema 3, which the registry does not have", "cannot use: it names no type")

	f.registry.Stop()
	if listing := f.listing(); bytes.Count([]byte(listing), []byte("cannot be reached")) != 5 {
		t.Errorf("with the registry down, the listing is %s", listing)
	}
	f.must(f.registry.Resume())

	if id := f.register("in-value", toy{Type: "shop.Order"}); id != unknown {
		t.Fatalf("the new schema has the id %d", id)
	}
	replayer, err := service.Open(t.Context(), f.d, f.cfg, f.noting())
	f.must(err)
	defer replayer.Close(t.Context())
	if summary, err := replayer.ReplayDeadLetters(t.Context(), deadletter.Selection{}); err != nil || summary.Handled != 4 || summary.FailedAgain != 1 {
		t.Errorf("the replay gave %+v, %v", summary, err)
	}
	if f.awaitHandled("a", "b", "c", "d", "good"); !svc.Status(t.Context()).Ready {
		t.Error("bad records have made the service unready")
	}
}

func TestRecordsWaitWhenTheRegistryMayBeAtFault(t *testing.T) {
	t.Parallel()
	for want, arrange := range map[string]func(*fixture){
		"it has no subject in-value either": func(f *fixture) {
			f.Produce("in", item(7, "a"))
		},
		"it no longer has schema 1 either": func(f *fixture) {
			f.Produce("in", item(f.register("in-value", orderSchema), "before"))
			f.awaitHandled("before")
			f.registry.Fake.Reset()
			f.register("in-value", toy{Type: "shop.Order"})
			f.Produce("in", item(7, "a"))
		},
		"no record's schema can be used": func(f *fixture) {
			f.register("in-value", orderSchema)
			f.Produce("in", item(7, "a"), item(7, "b"), item(7, "c"), item(7, "d"), item(7, "e"))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			svc, _ := f.run(routes{"in": f.noting()})
			arrange(f)
			f.awaitFailures(svc, 20, want) // that takes longer than a second fetch does
			f.registry.Fake.SeedSchema("restored", 1, 7, sr.Schema{Schema: orderSchema.text()})
			f.AwaitCommit("g", "in", 0, int64(len(f.Read("in"))))
			if len(f.letters()) > 0 {
				t.Errorf("the dead letters are %s", f.listing())
			}
		})
	}
}
