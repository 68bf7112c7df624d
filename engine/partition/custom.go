package partition

import (
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Func returns the partition of a key, from 0 to partitions-1. It gets only the
// key, as a key keeps its order only by always going to the same partition.
type Func func(key []byte, partitions int) int

// Custom lets choose pick the partition of each record of the topics. If choose panics
// or returns a number out of range, the send fails. Records of other topics, such as
// dead letters, are placed by the hash of their key.
func Custom(topics []string, choose Func, log *slog.Logger) kgo.Partitioner {
	return custom{topics, kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(r *kgo.Record, partitions int) (chosen int) {
			defer func() { // it may run on one of the client's own goroutines
				if v := recover(); v != nil {
					log.Error("the partition function panicked", "panic", v, "stack", string(debug.Stack()))
					chosen = -1
				}
			}()
			return choose(r.Key, partitions)
		}
	})}
}

type custom struct {
	topics []string
	own    kgo.Partitioner
}

func (c custom) ForTopic(topic string) kgo.TopicPartitioner {
	if slices.Contains(c.topics, topic) {
		return c.own.ForTopic(topic)
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
}
