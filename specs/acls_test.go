package specs_test

import (
	"reflect"
	"testing"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/outbox"
	"github.com/kgen/kgen/engine/redisstore"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestACLsAreThoseOfTheEngine(t *testing.T) {
	type definition = service.Definition
	process := func(d *definition) { d.Role, d.Topics.Outputs = service.RoleProcessor, []string{"out"} }
	two := []service.Input{{Topic: "a", OwnIDs: true}, {Topic: "b", OwnIDs: true}}
	for _, c := range []struct {
		answers questions.Answers
		define  func(*definition)
	}{
		{questions.Answers{"semantics": "at-least-once"}, func(*definition) {}},
		{questions.Answers{"semantics": "at-least-once", "layout": "package"}, func(d *definition) { d.Embedded = "orders" }},
		{questions.Answers{"semantics": "at-least-once", "topic": "a,b"}, func(d *definition) { d.Inputs = two }},
		{questions.Answers{"semantics": "at-most-once", "role": "consumer"}, func(d *definition) { d.Role, d.Guarantee = service.RoleConsumer, service.AtMostOnce }},
		{questions.Answers{"semantics": "at-least-once", "role": "processor", "output-topic": "out"}, process},
		{questions.Answers{"semantics": "at-least-once", "role": "consumer", "output-topic": "x,y"}, func(d *definition) {
			d.Role, d.Topics.Outputs = service.RoleConsumer, []string{"x", "y"}
		}},
		{questions.Answers{"semantics": "at-least-once", "retry": "durable", "dead-letter-topic": "dlq.{topic}"}, func(d *definition) {
			d.Retries.Queue, d.Topics.DeadLetters = retry.Topic{}, "dlq.{topic}"
		}},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis"}, func(d *definition) { d.Dedupe.Store = redisstore.NewLeaseGuard() }},
		{questions.Answers{"profile": "versioned", "dedupe": "redis"}, func(d *definition) {
			d.Guarantee, d.Dedupe.Store = service.ExactlyOnce, redisstore.NewVersionGuard()
		}},
		{questions.Answers{"semantics": "exactly-once", "dedupe": "postgres", "role": "processor", "output-topic": "out"}, func(d *definition) {
			process(d)
			d.Guarantee, d.Dedupe.Store, d.Outbox = service.ExactlyOnce, storeOfIDs{}, new(outbox.Table)
		}},
		{questions.Answers{"profile": "exactly-once-kafka", "topic": "a,b", "output-topic": "out"}, func(d *definition) {
			process(d)
			d.Guarantee, d.Inputs = service.ExactlyOnce, two
		}},
		{questions.Answers{"semantics": "exactly-once", "role": "producer"}, func(d *definition) { d.Role, d.Guarantee = service.RoleProducer, service.ExactlyOnce }},
	} {
		answers := questions.Answers{"module": "example.com/orders", "topic": "in"}.With(c.answers)
		if answers["role"] != "producer" {
			answers["group"] = "readers"
		}
		spec, err := profiles.Resolve(answers)
		if err != nil {
			t.Fatalf("%v: %v", c.answers, err)
		}
		d := definition{Name: "orders", Topics: service.Topics{Main: "in"}, Consumer: service.Consumer{Group: answers["group"]}}
		c.define(&d)
		for commands, got := range map[string]acl.List{"": spec.ACLs(), "run": spec.ACLs(acl.Run)} {
			if want, err := d.ACLs(d.DefaultConfig(), commands); err != nil || len(got) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%v, for %q: the spec has\n%sand the engine\n%s%v", c.answers, commands, got.Table(), want.Table(), err)
			}
		}
	}
}

// storeOfIDs stands for a SQL store, of which only the method matters here.
type storeOfIDs struct{ service.Store }

func (storeOfIDs) Describe() service.StoreInfo { return service.StoreInfo{Method: service.ByID} }
