// Package partition chooses the partition of each record that the service
// writes. Every producer of a topic must choose alike, or a key loses its order.
package partition

import (
	"hash/crc32"
	"hash/fnv"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Murmur2 places keys as the Java client does.
func Murmur2() kgo.Partitioner { return kgo.StickyKeyPartitioner(nil) }

// CRC32 places keys as librdkafka does by default.
func CRC32() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(func(key []byte, partitions int) int {
		return int(crc32.ChecksumIEEE(key) % uint32(partitions))
	})
}

// FNV1a places keys as sarama does by default.
func FNV1a() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(func(key []byte) uint32 {
		h := fnv.New32a()
		h.Write(key)
		return h.Sum32()
	}))
}

// RoundRobin gives each record to the next partition, whatever its key.
func RoundRobin() kgo.Partitioner { return kgo.RoundRobinPartitioner() }

// Random draws a partition for each record, among those that have a leader.
func Random() kgo.Partitioner { return random{} }

type random struct{}

func (r random) ForTopic(string) kgo.TopicPartitioner      { return r }
func (random) RequiresConsistency(*kgo.Record) bool        { return false }
func (random) Partition(_ *kgo.Record, partitions int) int { return rand.N(partitions) }
