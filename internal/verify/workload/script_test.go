package workload

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/wire"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

func resolve(t *testing.T, answers questions.Answers) specs.Spec {
	t.Helper()
	spec, err := profiles.Resolve(answers.With(questions.Answers{"module": "example.com/orders"}))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// record is for topics with neither a schema nor an envelope.
func record(t *testing.T, topic scratch.Topic, it item) *kgo.Record {
	t.Helper()
	r, err := (&Load{cfg: Config{Wire: new(wire.Wire)}}).record(topic, it)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestResendsAreIdenticalAndReusesShareOnlyTheID(t *testing.T) {
	for idFrom, idOf := range map[string]func(*kgo.Record) string{
		"header:id":     func(r *kgo.Record) string { return string(event.Headers(r.Headers).Get("id")) },
		"header:ce_id":  func(r *kgo.Record) string { return string(event.Headers(r.Headers).Get("ce_id")) },
		"field:meta.id": func(r *kgo.Record) string { return event.Field("meta.id").ID(r.Value) },
		"key":           func(r *kgo.Record) string { return string(r.Key) },
	} {
		t.Run(idFrom, func(t *testing.T) {
			spec := resolve(t, questions.Answers{"profile": "exactly-once-store", "dedupe": "sqlite", "role": "consumer", "id-from": idFrom})
			s := newScript(scratch.Name(spec, "run").Loaded[0], "e", 1)
			written, resends := map[string]*kgo.Record{}, 0
			for turn := 1; turn <= 20; turn++ {
				for _, it := range s.input(turn, 20) {
					r := record(t, s.topic, it)
					if first, resent := written[idOf(r)]; resent {
						if resends++; !reflect.DeepEqual(first, r) {
							t.Errorf("%s was resent as %s", first.Value, r.Value)
						}
					}
					written[idOf(r)] = r
				}
				if r := record(t, s.topic, s.reuse()); written[idOf(r)] == nil || bytes.Equal(written[idOf(r)].Value, r.Value) {
					t.Errorf("%s is not another event under a used id", r.Value)
				}
			}
			if resends == 0 {
				t.Error("nothing was resent")
			}
		})
	}
}

func TestIDsAreReusedWhereTheServiceGoesOn(t *testing.T) {
	tests := []struct {
		answers       questions.Answers
		reuses, skips bool
	}{
		{questions.Answers{"profile": "at-least-once"}, false, false},
		{questions.Answers{"profile": "deduplicated", "dedupe": "redis"}, true, false},
		{questions.Answers{"profile": "versioned", "dedupe": "redis"}, true, false},
		{questions.Answers{"profile": "exactly-once-store", "dedupe": "redis", "role": "consumer", "id-from": "key"}, true, true},
		{questions.Answers{"profile": "exactly-once-store", "dedupe": "redis", "role": "consumer", "id-from": "offset"}, false, false},
		{questions.Answers{"profile": "exactly-once-store", "dedupe": "redis", "on-failure": "block"}, false, false},
	}
	for _, test := range tests {
		if spec := resolve(t, test.answers); Reuses(spec) != test.reuses || SkipsReuses(spec) != test.skips {
			t.Errorf("%v reuses ids: %t, and skips them: %t", test.answers, Reuses(spec), SkipsReuses(spec))
		}
	}
}

func TestInputsShareIDsAndGetEveryType(t *testing.T) {
	spec := resolve(t, questions.Answers{
		"semantics": "at-least-once", "role": "consumer", "topic": "orders,refunds",
		"orders:events": "Placed,Cancelled", "orders:ignore": "Viewed",
		"refunds:events": "Issued", "refunds:type-from": "field:meta.type", "refunds:id-from": "field:meta.id", "refunds:on-failure": "block",
	})
	header := func(name string) func(*kgo.Record) string {
		return func(r *kgo.Record) string { return string(event.Headers(r.Headers).Get(name)) }
	}
	field := func(path event.Field) func(*kgo.Record) string {
		return func(r *kgo.Record) string { return path.ID(r.Value) }
	}
	for i, input := range []struct {
		typeOf, idOf func(*kgo.Record) string
		want         []string
	}{
		{header("type"), header("id"), []string{"Cancelled", "Placed", "Viewed", otherType}},
		{field("meta.type"), field("meta.id"), []string{"Issued"}}, // an unknown type would block it
	} {
		s := newScript(scratch.Name(spec, "run").Loaded[i], "e", 1)
		types, ids := map[string]bool{}, map[string]bool{}
		for turn := 1; turn <= strayEvery; turn++ {
			for _, it := range s.input(turn, 4) {
				r := record(t, s.topic, it)
				types[input.typeOf(r)], ids[input.idOf(r)] = true, true
			}
		}
		if got := slices.Sorted(maps.Keys(types)); !slices.Equal(got, input.want) || !ids["e1"] {
			t.Errorf("%s has the types %q and the ids %v, want %q and the id e1", s.topic.Declared, got, ids, input.want)
		}
	}
}
