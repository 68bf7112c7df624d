package partition

import (
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// FNV1a places keys as sarama does by default.
func FNV1a() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(func(key []byte) uint32 {
		h := fnv.New32a()
		h.Write(key)
		return h.Sum32()
	}))
}
