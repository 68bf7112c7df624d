package registry_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

// twoVersions registers two versions of the schemas of orders and their keys. It returns a
// function for each, which makes a record with the key "k".
func (f *fixture) twoVersions() (older, newer func(item string) *kgo.Record) {
	version := func(key, value toy) func(string) *kgo.Record {
		keyID, valueID := f.register("in-key", key), f.register("in-value", value)
		return func(item string) *kgo.Record {
			return &kgo.Record{Key: wire(keyID, `"k"`), Value: wire(valueID, fmt.Sprintf(`{"item":%q}`, item))}
		}
	}
	return version(toy{Type: "string"}, orderSchema), version(toy{Type: "Key"}, toy{Type: "shop.Order"})
}

// keys reads both of the keys' schemas.
var keys = types(keyType, codec.Type{Name: "Key", Schema: &codec.Schema{Text: toy{Type: "Key"}.text()}, Go: (*string)(nil)})

func TestResendWithAnotherSchemasIDIsARepeat(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Formats["in"] = codec.Format{Value: types(orderType, refundType), Key: keys}
		d.Dedupe.Store = redisstore.NewLeaseGuard()
		d.Inputs = []service.Input{{
			Topic: "in", ID: service.IDFromKey(), Order: service.OrderPartition,
			Types: service.Types{From: service.TypeFromSchema(), Handled: []string{"Placed", "Refunded"}},
		}}
	})
	f.cfg.RedisURL = "redis://" + miniredis.RunT(t).Addr()
	older, newer := f.twoVersions()
	otherType := older("a")
	otherType.Value = wire(f.register("refunds", toy{Type: "shop.Refund"}), `{"item":"a"}`)
	f.Produce("in", older("a"), newer("a"), newer("b"), otherType)
	f.run(routes{"Placed": notingIDs[order](f, "order "), "Refunded": notingIDs[refund](f, "refund ")})
	f.AwaitCommit("g", "in", 0, 4)
	f.awaitHandled("order k")
	if wantText(t, f.listing(), `"offset":2`, `"offset":3`, "another event has already used"); len(f.letters()) != 2 {
		t.Errorf("the dead letters are %s", f.listing())
	}
}

func TestVersionsAreCountedByKeyWhicheverSchemaWroteIt(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Formats["in"] = codec.Format{Value: types(orderType), Key: keys}
		d.Guarantee, d.Order, d.Dedupe.Store, d.Consumer.MaxAttempts = service.ExactlyOnce, service.OrderPartition, redisstore.NewVersionGuard(), 0
	})
	f.cfg.RedisURL = "redis://" + miniredis.RunT(t).Addr()
	older, newer := f.twoVersions()
	f.Produce("in", older("2"), newer("2"), newer("1"))
	var calls atomic.Int32
	versioned := service.Chain[order, *redisstore.Commands]{
		Decode:  decode[order],
		Version: func(msg consumer.Message[order]) (int64, error) { return int64(msg.Value.Item[0] - '0'), nil },
		Handle: func(_ context.Context, _ *redisstore.Commands, msg consumer.Message[order]) ([]event.Event, error) {
			switch calls.Add(1) {
			case 1:
				return nil, consumer.Permanent(errors.New("version 1 is left to the replay"))
			case 3:
				return nil, errors.New("version 2 needs a second try there")
			}
			f.handled.Add(msg.Value.Item)
			return nil, nil
		},
	}
	svc, err := service.Open(t.Context(), f.d, f.cfg, versioned)
	f.must(err)
	t.Cleanup(func() { _ = svc.Close(context.Background()) })
	brokertest.Go(t, svc.Run)
	f.AwaitCommit("g", "in", 0, 3)
	if summary, err := svc.ReplayDeadLetters(t.Context(), deadletter.Selection{}); err != nil || summary.Handled != 1 || len(f.letters()) != 1 {
		t.Errorf("the replay gave %+v, %v, and the dead letters are %s", summary, err, f.listing())
	}
	f.awaitHandled("1", "2")
}
