package producer_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/partition"
	"github.com/kgen/kgen/engine/producer"
)

func TestWithoutIdempotence(t *testing.T) {
	for name, tc := range map[string]struct {
		opts    []kgo.Opt
		outcome producer.Outcome
		stored  []string
	}{
		"a retry repeats the id": {nil, producer.Acknowledged, []string{"a1", "a1"}},
		"with retries off":       {[]kgo.Opt{kgo.RecordRetries(0), kgo.RequiredAcks(kgo.LeaderAck())}, producer.Unknown, []string{"a1"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, func(cfg *producer.Config) {
				cfg.Client.Writes.Relaxed = append([]kgo.Opt{kgo.DisableIdempotentWrite()}, tc.opts...)
			})
			f.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut})
			if r, err := f.Send(t.Context(), event.Event{ID: "a1"}); r.Outcome != tc.outcome || !slices.Equal(f.stored(), tc.stored) {
				t.Errorf("Send = %+v, %v; the topic holds %v", r, err, f.stored())
			}
		})
	}
}

func TestWithoutAcksThereIsNoOffset(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.Client.Writes.Relaxed = []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RecordRetries(0), kgo.RequiredAcks(kgo.NoAck())}
	})
	if r, err := f.Send(t.Context(), event.Event{}); err != nil || r.Offset != -1 {
		t.Errorf("Send = %+v, %v", r, err)
	}
}

func TestBadPartitionFailsOnlyItsEvent(t *testing.T) {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.Client.Writes.Partitioner = partition.Custom([]string{topic}, func(key []byte, _ int) int {
			return map[string][]int{"a": {0}, "b": {7}}[string(key)][0] // and c panics
		}, cfg.Client.Log)
	})
	for _, id := range []string{"c1", "a1", "a2", "b1", "a3"} {
		f.send(id, 1)
	}
	ended := f.outcomes(5)
	for _, id := range []string{"b1", "c1"} {
		if e := ended[id]; e.Outcome != producer.Failed || e.Retryable {
			t.Errorf("%s ended as %+v", id, e)
		}
	}
	if got := f.stored(); !slices.Equal(got, []string{"a1", "a2", "a3"}) {
		t.Errorf("the topic holds %v", got)
	}
}

func TestKeyBlindPartitionersSpreadOneKey(t *testing.T) {
	for name, partitioner := range map[string]kgo.Partitioner{"random": partition.Random(), "round-robin": partition.RoundRobin()} {
		picker, used := partitioner.ForTopic(topic), make(map[int]bool)
		for range 1000 {
			used[picker.Partition(&kgo.Record{Key: []byte("k")}, 5)] = true
		}
		if len(used) != 5 || used[5] {
			t.Errorf("%s used %v", name, used)
		}
	}
}
