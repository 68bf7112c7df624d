package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/internal/brokertest"
)

// A handler runs a record under a guard, and notes its effect by name.
type handler func(a *consumer.Attempt, name string) error

// eachIDGuard gives test the two guards that go by ids, on every store. Each call
// of open is another instance's.
func eachIDGuard(t *testing.T, test func(t *testing.T, s store, open func(dedupe.Rules) handler, effects func() []string)) {
	t.Parallel()
	t.Run("atomic", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) {
			test(t, s, func(g dedupe.Rules) handler {
				instance := s.open(g)
				return func(a *consumer.Attempt, name string) error { return instance.once(a, name, nil) }
			}, s.effects)
		})
	})
	t.Run("leased", func(t *testing.T) {
		eachStore(t, func(t *testing.T, s store) {
			var ran []string
			test(t, s, func(g dedupe.Rules) handler {
				l := dedupe.Leased{Rules: g, Store: s.leases, Length: time.Minute}
				return func(a *consumer.Attempt, name string) error {
					return l.Run(t.Context(), a, func(context.Context) error { ran = append(ran, name); return nil })
				}
			}, func() []string { return ran })
		})
	})
}

func withValue(id, value string) *consumer.Attempt {
	a := attempt(id)
	a.Record.Value = []byte(value)
	return a
}

func wantMismatch(t *testing.T, err error) {
	t.Helper()
	if !consumer.IsPermanent(err) || !strings.Contains(err.Error(), "another event has already used") || !strings.Contains(err.Error(), "dedupe.mismatch") {
		t.Errorf("got %v, want a failure with its cause and cure", err)
	}
}

func wantDuplicate(t *testing.T, handle handler, a *consumer.Attempt) {
	t.Helper()
	if err := handle(a, "repeated"); err != nil || a.Outcome != dedupe.Duplicate {
		t.Errorf("got %v and outcome %q, want a duplicate", err, a.Outcome)
	}
}

func TestAnotherEventUnderAUsedIDFails(t *testing.T) {
	eachIDGuard(t, func(t *testing.T, s store, open func(dedupe.Rules) handler, effects func() []string) {
		handle := open(guard(s.group))
		check(t, handle(withValue("3", "1"), "first"))
		wantDuplicate(t, handle, withValue("3", "1"))

		otherKey, otherTopic := withValue("3", "1"), withValue("3", "1")
		otherKey.Record.Key, otherTopic.Record.Topic = []byte("other"), "other"
		for _, a := range []*consumer.Attempt{withValue("3", "10"), otherKey, otherTopic} {
			wantMismatch(t, handle(a, "other"))
		}

		skipping := guard(s.group)
		skipping.SkipMismatch = true
		wantDuplicate(t, open(skipping), withValue("3", "10"))
		checkCounts(t, effects(), map[string]int{"first": 1})
	})
}

func cloudEvent(source, id, value string) *consumer.Attempt {
	a := withValue(id, value)
	a.Source = source
	return a
}

func TestCloudEventIsNamedBySourceAndID(t *testing.T) {
	eachIDGuard(t, func(t *testing.T, s store, open func(dedupe.Rules) handler, effects func() []string) {
		handle := open(guard(s.group))
		for i, source := range []string{"/eu", "/us", "/asia"} {
			a := cloudEvent(source, "1", "same")
			a.Read.Offset = int64(i)
			check(t, handle(a, source))
			wantDuplicate(t, handle, cloudEvent(source, "1", "same"))
			wantMismatch(t, handle(cloudEvent(source, "1", "other"), "other"))
		}
		// The first source's id expires, and the others' must not take its place.
		check(t, s.sweep(-time.Second, []consumer.Position{{Topic: "t", Offset: 1}}))
		wantDuplicate(t, handle, cloudEvent("/us", "1", "same"))
		checkCounts(t, effects(), map[string]int{"/eu": 1, "/us": 1, "/asia": 1})
	})
}

func TestIDWithoutADigestStillCounts(t *testing.T) {
	eachIDGuard(t, func(t *testing.T, s store, open func(dedupe.Rules) handler, effects func() []string) {
		check(t, open(guard(s.group))(withValue("1", "old"), "first"))
		s.dropDigests()
		handle := open(guard(s.group))
		wantDuplicate(t, handle, withValue("1", "written otherwise"))
		wantDuplicate(t, handle, cloudEvent("/eu", "1", "old"))
		checkCounts(t, effects(), map[string]int{"first": 1})
	})
}

func TestMissingIDSaysWhereToLook(t *testing.T) {
	a := attempt("")
	a.Record.Headers[0].Key = "__TypeId__"
	_, err := guard("g").Identify(t.Context(), nil, a)
	for _, want := range []string{"no id at header:id", `"__TypeId__"`, "--id-from", "field:PATH"} {
		if !consumer.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a failure that has %s", err, want)
		}
	}
}

func TestAnotherEventUnderAUsedVersionFails(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		for _, n := range []int64{1, 3} { // one is applied, and one parked
			check(t, errors.Join(s.apply(withValue("", "a"), n, "first", nil), s.apply(withValue("", "a"), n, "resent", nil)))
			wantMismatch(t, s.apply(withValue("", "b"), n, "other", nil))
		}
		checkCounts(t, s.effects(), map[string]int{"first": 1})
	})
}

func TestEmptyKeyHasNoVersions(t *testing.T) {
	a := attempt("")
	a.Record.Key = []byte{}
	if err := dedupe.CheckVersion(a, 1, nil); !consumer.IsPermanent(err) {
		t.Errorf("CheckVersion = %v", err)
	}
}

func TestParkedRecordsAreCounted(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		v := &versioned{store: s}
		want := func(records int64) {
			t.Helper()
			if d := s.depth(t.Context()); d.Error != "" || d.Records != records || records == 0 && d.Oldest != 0 {
				t.Fatalf("the depth is %+v, want %d records", d, records)
			}
		}
		want(0)
		v.deliver(t, 2, 2, 4, 9, 11)
		want(4)
		s.dropDigests()
		want(4)
		brokertest.Eventually(t, "the oldest to age", func() bool { return s.depth(t.Context()).Oldest > 0 })

		v = &versioned{store: s.open(guard(s.group))}
		v.deliver(t, 1)
		want(3)
		check(t, s.seed(t.Context(), []byte("k"), 9))
		want(1)
		v.deliver(t, 10)
		want(0)
	})
}
