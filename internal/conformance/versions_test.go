package conformance

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/internal/brokertest"
)

// versioned is a service's step. A record's value is its version.
type versioned struct {
	store
	maxAttempts int
	failing     map[string]error // by version
	letters     brokertest.List[string]
}

func version(n int64) *consumer.Attempt {
	a := attempt("")
	a.Record.Value = strconv.AppendInt(nil, n, 10)
	return a
}

func (v *versioned) step(ctx context.Context, a *consumer.Attempt) error {
	policy := deadletter.Policy{Log: quiet, MaxAttempts: v.maxAttempts, Store: func(_ context.Context, _ *consumer.Attempt, letter *kgo.Record) error {
		v.letters.Add(string(letter.Value))
		return nil
	}}
	return dedupe.Unparking(v.parking, policy.Wrap(func(_ context.Context, a *consumer.Attempt) error {
		name := string(a.Record.Value)
		n, err := strconv.ParseInt(name, 10, 64)
		if err := dedupe.CheckVersion(a, n, err); err != nil {
			return err
		}
		return v.apply(a, n, name, v.failing[name])
	}))(ctx, a)
}

func (v *versioned) deliver(t *testing.T, versions ...int64) {
	t.Helper()
	for _, n := range versions {
		check(t, v.step(t.Context(), version(n)))
	}
}

func (v *versioned) want(t *testing.T, effects ...string) {
	t.Helper()
	if got := v.effects(); !slices.Equal(got, effects) {
		t.Fatalf("applied %v, want %v", got, effects)
	}
}

func TestEarlyVersionWaitsForItsTurn(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		v := &versioned{store: s}
		v.deliver(t, 1, 3, 3, 5)
		v.want(t, "1")
		v.deliver(t, 2, 1, 3, 2)
		v.want(t, "1", "2", "3")
		v.deliver(t, 0)
		if got := v.letters.All(); !slices.Equal(got, []string{"0"}) {
			t.Errorf("dead letters: %v", got)
		}
	})
}

func TestDeadLetteredVersionIsAGapUntilReplayed(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		poison := consumer.Permanent(errHandler)
		v := &versioned{store: s, failing: map[string]error{"2": poison, "4": poison}}
		v.deliver(t, 1, 2, 3, 4, 5)
		v.want(t, "1")

		delete(v.failing, "2")
		v.deliver(t, 2, 1) // 4 now fails as a parked record, and only once
		v.want(t, "1", "2", "3")
		if got := v.letters.All(); !slices.Equal(got, []string{"2", "4"}) {
			t.Errorf("dead letters: %v", got)
		}
		delete(v.failing, "4")
		v.deliver(t, 4)
		v.want(t, "1", "2", "3", "4", "5")
	})
}

func TestRecordIsUnfinishedWhileAParkedOneFails(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		v := &versioned{store: s, failing: map[string]error{"2": errHandler}}
		v.deliver(t, 2)
		if err := v.step(t.Context(), version(1)); !errors.Is(err, errHandler) {
			t.Fatalf("got %v, want the parked record's error", err)
		}
		v.failing = nil
		v.deliver(t, 1) // as after a retry or a crash
		v.want(t, "1", "2")
	})
}

func TestSeededVersionsOfAnySize(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		const big = 1 << 60
		check(t, errors.Join(s.seed(t.Context(), []byte("k"), big), s.seed(t.Context(), []byte("k"), 7)))
		v := &versioned{store: s}
		v.deliver(t, 8, big, big+2, big+1)
		v.want(t, strconv.Itoa(big+1), strconv.Itoa(big+2))
	})
}

func TestRacingVersionsApplyOnceAndInOrder(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		const n = 40
		var racers sync.WaitGroup
		for seed, instance := range []store{s, s.open(guard(s.group))} {
			v := &versioned{store: instance}
			for _, i := range rand.New(rand.NewPCG(uint64(seed), 1)).Perm(n) {
				racers.Go(func() {
					a := version(int64(i + 1))
					a.Read.Partition = int32(seed)
					untilDone(t, a, func() error { return v.step(t.Context(), a) })
				})
			}
		}
		racers.Wait()
		var want []string
		for i := range n {
			want = append(want, strconv.Itoa(i+1))
		}
		(&versioned{store: s}).want(t, want...)
	})
}

// This text is what stores hold: every later release must read it.
const parkedFormat1 = `{"format":1,"topic":"t","topic_id":"BwAAAAAAAAAAAAAAAAAAAA==","partition":2,"offset":3,"timestamp":4,` +
	`"key":"","value":null,"headers":[{"name":"/w==","value":null},{"name":"aA==","value":""}]}`

func TestParkedRecordKeepsEveryByte(t *testing.T) {
	want := &consumer.Attempt{Number: 1, TopicID: [16]byte{7}, Record: &kgo.Record{
		Topic: "t", Partition: 2, Offset: 3, Timestamp: time.UnixMilli(4), Key: []byte{},
		Headers: []kgo.RecordHeader{{Key: "\xff"}, {Key: "h", Value: []byte{}}},
	}}
	if packed, err := dedupe.Pack(want); err != nil || string(packed) != parkedFormat1 {
		t.Errorf("Pack = %s, %v", packed, err)
	}
	if got, err := dedupe.Unpack([]byte(parkedFormat1)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Unpack = %+v, %v", got, err)
	}
	if _, err := dedupe.Unpack([]byte(`{"format":2}`)); err == nil {
		t.Error("a newer format was read")
	}
}

func TestParkedRecordHasItsOwnAttempts(t *testing.T) {
	eachStore(t, func(t *testing.T, s store) {
		v := &versioned{store: s, maxAttempts: 3, failing: map[string]error{"2": errHandler}}
		v.deliver(t, 2)
		trigger := version(1)
		trigger.Number = 3
		tries := 1
		for ; v.step(t.Context(), trigger) != nil && tries < 10; tries++ {
			v.want(t, "1")
		}
		if got := v.letters.All(); tries != 3 || !slices.Equal(got, []string{"2"}) {
			t.Errorf("dead letters %v after %d tries, want version 2 after 3", got, tries)
		}
	})
}
