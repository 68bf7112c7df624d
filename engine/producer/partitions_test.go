package producer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/partition"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/spool"
	"github.com/kgen/kgen/engine/spool/redisspool"
	"github.com/kgen/kgen/internal/brokertest"
)

// wide has three partitions. Ids that begin with a, b and c go to 0, 1 and 2, and
// the tests take 2 down.
const wide = "wide"

func setUpWide(t *testing.T) *fixture {
	f := setUp(t, func(cfg *producer.Config) {
		cfg.Topic = wide
		cfg.Client.Writes.Partitioner = kgo.StickyKeyPartitioner(func(key []byte, n int) int { return int(key[0]-'a') % n })
	})
	if err := f.CreateTopic(wide, 3, map[string]string{"min.insync.replicas": "2"}); err != nil {
		t.Fatal(err)
	}
	return f
}

func eachCause(t *testing.T, test func(*testing.T, *kerr.Error)) {
	t.Parallel()
	for _, cause := range []*kerr.Error{kerr.LeaderNotAvailable, kerr.NotEnoughReplicas} {
		t.Run(cause.Message, func(t *testing.T) { test(t, cause) })
	}
}

func TestPartitionThatIsDownFailsOnlyItsOwnSends(t *testing.T) {
	eachCause(t, func(t *testing.T, cause *kerr.Error) {
		f := setUpWide(t)
		restore := f.TakeDown(wide, 2, cause)
		for i := range 300 {
			f.send(fmt.Sprint("abc"[i%3:i%3+1], i), 1)
		}
		ended := f.outcomes(300)
		for id, e := range ended {
			if (e.err == nil) != (id[0] != 'c') {
				t.Fatalf("%s ended as %s: %v", id, e.Outcome, e.err)
			}
		}
		if e := ended["c2"]; !errors.Is(e.err, availability.ErrDown) || !e.Retryable {
			t.Errorf("the first send to it ended as %+v", e)
		}
		restore()
		brokertest.Eventually(t, "the partition to take sends again", func() bool {
			_, err := f.Send(t.Context(), event.Event{Key: []byte("c")})
			return err == nil
		})
	})
}

func TestEventsWithoutAKeyAvoidAPartitionThatIsDown(t *testing.T) {
	f := setUpWide(t)
	f.cfg.Client.Writes.Partitioner = partition.RoundRobin()
	p, err := producer.New(f.cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close(t.Context())
	f.TakeDown(wide, 2, kerr.NotEnoughReplicas)
	brokertest.Eventually(t, "a send to meet the partition", func() bool {
		_, err := p.Send(t.Context(), event.Event{})
		return errors.Is(err, availability.ErrDown)
	})
	used := make(map[int32]bool)
	for range 10 {
		r, _ := p.Send(t.Context(), event.Event{})
		used[r.Partition] = true
	}
	if len(used) != 2 || !used[0] || !used[1] {
		t.Errorf("the sends went to %v", used)
	}
}

// An instance is a spooling producer that remembers what it has sent.
type instance struct {
	*producer.Producer
	t    *testing.T
	name string // the second letter of its keys
	sent *[]string
}

func (f *fixture) instance(name string, store spool.Store, sent *[]string) instance {
	p, err := producer.NewSpooling(f.cfg, store, time.Second)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = p.Close(f.t.Context()) })
	return instance{p, f.t, name, sent}
}

// sendToEach sends n events to each partition, and returns the last outcome of each.
func (in instance) sendToEach(n int) string {
	var (
		ended    brokertest.List[ending]
		outcomes [3]producer.Outcome
	)
	for i := range 3 * n {
		key := "abc"[i%3:i%3+1] + in.name
		*in.sent = append(*in.sent, fmt.Sprint(key, len(*in.sent)))
		e := event.Event{ID: (*in.sent)[len(*in.sent)-1], Key: []byte(key), Value: make([]byte, 1000)}
		in.SendAsync(in.t.Context(), e, func(r producer.Result, err error) { ended.Add(ending{r, err}) })
	}
	brokertest.Eventually(in.t, "the callbacks", func() bool { return ended.Len() == 3*n })
	for _, e := range ended.All() {
		if e.err != nil {
			in.t.Fatalf("%s ended as %s: %v", e.ID, e.Outcome, e.err)
		}
		outcomes[e.ID[0]-'a'] = e.Outcome
	}
	return fmt.Sprint(outcomes)
}

func (in instance) sendUntil(outcomes string) {
	brokertest.Eventually(in.t, "the outcomes "+outcomes, func() bool { return in.sendToEach(2) == outcomes })
}

// requireInOrder compares each key's first deliveries with what was sent.
func (f *fixture) requireInOrder(sent []string) {
	byKey := func(ids []string) []string {
		return slices.SortedStableFunc(slices.Values(ids), func(a, b string) int { return strings.Compare(a[:2], b[:2]) })
	}
	if got, want := byKey(f.FirstDeliveries(wide)), byKey(sent); !slices.Equal(got, want) {
		f.t.Fatalf("the topic holds %d events, want %d in order: %v", len(got), len(want), got)
	}
}

const (
	allSpooled      = "[spooled spooled spooled]"
	oneSpooled      = "[acknowledged acknowledged spooled]"
	allAcknowledged = "[acknowledged acknowledged acknowledged]"
)

func openDisk(t *testing.T, dir string, maxBytes int64) spool.Store {
	store, err := spool.OpenDisk(dir, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestSpoolHoldsOnlyThePartitionThatIsDown(t *testing.T) {
	t.Parallel()
	for kind, names := range map[string][]string{"disk": {"x"}, "redis": {"x", "y"}} {
		t.Run(kind, func(t *testing.T) {
			eachCause(t, func(t *testing.T, cause *kerr.Error) {
				f, dir, server := setUpWide(t), t.TempDir(), miniredis.RunT(t)
				var sent []string
				start := func(name string) instance {
					if kind == "disk" {
						return f.instance(name, openDisk(t, dir, 1<<30), &sent)
					}
					return f.instance(name, redisspool.New(redis.NewClient(&redis.Options{Addr: server.Addr()}), wide, 1<<30), &sent)
				}
				repeats := func() int64 { // in the partitions that stay up
					return f.PartitionInfo(wide, 0).HighWatermark + f.PartitionInfo(wide, 1).HighWatermark - int64(len(sent)/3*2)
				}

				endOutage := f.outage()
				var instances []instance
				for _, name := range names {
					in := start(name)
					in.sendUntil(allSpooled)
					in.sendToEach(300) // several pages
					instances = append(instances, in)
				}
				restore := f.TakeDown(wide, 2, cause)
				endOutage()
				for _, in := range instances {
					in.sendUntil(oneSpooled)
					for range 10 {
						if got := in.sendToEach(5); got != oneSpooled {
							t.Fatalf("once the others had caught up, sends ended as %s", got)
						}
					}
				}

				if err := instances[0].Close(t.Context()); err != nil {
					t.Fatal(err)
				}
				before := repeats()
				instances[0] = start(names[0])
				instances[0].sendUntil(oneSpooled)
				if n := repeats() - before; before < 0 || n >= 100 { // a slow broker can cause a few
					t.Errorf("there were %d repeats before the restart, and it added %d", before, n)
				}

				restore()
				for _, in := range instances {
					in.sendUntil(allAcknowledged)
				}
				f.requireInOrder(sent)
				brokertest.Eventually(t, "the spool to empty", func() bool { return instances[0].SpoolDepth(t.Context()).WaitingBytes == 0 })
			})
		})
	}
}

func TestSpoolThatOnePartitionHasFilledHoldsUpNoOther(t *testing.T) {
	f := setUpWide(t)
	f.TakeDown(wide, 2, kerr.LeaderNotAvailable)
	f.withSpool(t.TempDir(), 5000)
	for i := range 3000 { // more than the buffer holds
		f.send(fmt.Sprint("ac"[i%2:i%2+1], i), 100)
	}
	full := false
	for id, e := range f.outcomes(3000) {
		if id[0] == 'a' && e.err != nil {
			t.Fatalf("%s ended as %s: %v", id, e.Outcome, e.err)
		}
		full = full || errors.Is(e.err, producer.ErrSpoolFull) && errors.Is(e.err, availability.ErrDown)
	}
	if !full {
		t.Error("no send's error names both the full spool and the partition")
	}
}

func TestBatchThatNeedsAPartitionThatIsDownBeginsNoTransaction(t *testing.T) {
	f := setUpWide(t)
	f.TakeDown(wide, 2, kerr.NotEnoughReplicas)
	b := producer.NewBatcher(f.cfg, "b1", 5*time.Second)
	defer b.Close(t.Context())
	results, err := b.SendBatch(t.Context(), []event.Event{{Key: []byte("a")}, {Key: []byte("c")}})
	if !errors.Is(err, availability.ErrDown) || results[0].Outcome != producer.Failed || !results[0].Retryable {
		t.Errorf("SendBatch = %+v, %v", results, err)
	}
	if results, err = b.SendBatch(t.Context(), []event.Event{{Key: []byte("a")}, {Key: []byte("b")}}); err != nil || results[0].Offset != 0 {
		t.Errorf("for the other partitions, SendBatch = %+v, %v", results, err)
	}
}
