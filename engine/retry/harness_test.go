package retry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/internal/brokertest"
	"github.com/kgen/kgen/internal/consumertest"
)

const (
	topic = consumertest.Topic
	group = consumertest.Group
)

var (
	retryTopic = retry.TopicName(topic, group)
	errDown    = errors.New("the endpoint is down")
)

// A bench is a broker, and a handler for which some keys fail until they are healed.
type bench struct {
	*brokertest.Broker
	t *testing.T

	healed atomic.Bool
	fails  func(key string) error

	mu       sync.Mutex
	produced map[string][]string // each key's values, in order
	handled  map[string][]string
	attempts map[string][]int // of each key's failed tries
}

func newBench(t *testing.T, partitions int32, fails func(key string) error) *bench {
	t.Parallel()
	return &bench{
		Broker: brokertest.Start(t, kfake.SeedTopics(partitions, topic)), t: t, fails: fails,
		produced: map[string][]string{}, handled: map[string][]string{}, attempts: map[string][]int{},
	}
}

// everyTenth fails the keys whose names end in 0.
func everyTenth(err error) func(string) error {
	return func(key string) error {
		if key[len(key)-1] == '0' {
			return err
		}
		return nil
	}
}

// produce writes n records to a partition, with its keys in turn.
func (b *bench) produce(partition int32, keys, n int) {
	records := make([]*kgo.Record, n)
	b.mu.Lock()
	for i := range records {
		key := fmt.Sprintf("p%d-k%d", partition, i%keys)
		value := strconv.Itoa(len(b.produced[key]))
		b.produced[key] = append(b.produced[key], value)
		records[i] = &kgo.Record{Partition: partition, Key: []byte(key), Value: []byte(value)}
	}
	b.mu.Unlock()
	b.Produce(topic, records...)
}

func (b *bench) failure(a *consumer.Attempt) error {
	if b.healed.Load() {
		return nil
	}
	return b.fails(string(a.Record.Key))
}

func (b *bench) step(_ context.Context, a *consumer.Attempt) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	key, err := string(a.Record.Key), b.failure(a)
	if err != nil {
		b.attempts[key] = append(b.attempts[key], a.Number)
	} else {
		b.handled[key] = append(b.handled[key], string(a.Record.Value))
	}
	return err
}

func (b *bench) attemptsOf(key string) []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.attempts[key])
}

func (b *bench) open(history time.Duration) consumer.Queue {
	queue, closeQueue, err := retry.Topic{}.Open(b.Config(), topic, group, history)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(closeQueue)
	return queue
}

func (b *bench) config() consumer.Config {
	cfg := consumertest.Config(b.Broker)
	cfg.ListsFinished, cfg.CommitInterval = true, 20*time.Millisecond
	cfg.Retries = consumer.Retries{Queue: b.open(0), MaxAge: time.Hour, MaxBackoff: 100 * time.Millisecond, MaxKeys: 1000}
	return cfg
}

func (b *bench) run(cfg consumer.Config) (_ *consumer.Consumer, stop func()) {
	c := consumer.New(cfg, b.step)
	end := brokertest.Go(b.t, c.Run)
	return c, func() {
		if err := end(); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b *bench) waiting() []consumer.WaitingKey {
	keys, err := retry.Topic{}.Waiting(b.t.Context(), b.Config(), topic, group)
	if err != nil {
		b.t.Fatal(err)
	}
	return keys
}

func (b *bench) awaitWaiting(records uint64) {
	b.t.Helper()
	brokertest.Eventually(b.t, fmt.Sprint(records, " records to wait"), func() bool {
		var n uint64
		for _, k := range b.waiting() {
			n += k.Records
		}
		return n == records
	})
}

// checkAllHandled waits for every record, and checks that each ran once, in its key's order.
func (b *bench) checkAllHandled() {
	b.t.Helper()
	brokertest.Eventually(b.t, "every record to be handled", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		for key, values := range b.produced {
			if len(b.handled[key]) < len(values) {
				return false
			}
		}
		return true
	})
	b.awaitWaiting(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, values := range b.produced {
		if !slices.Equal(b.handled[key], values) {
			b.t.Fatalf("key %s was handled as %v, want %v", key, b.handled[key], values)
		}
	}
}
