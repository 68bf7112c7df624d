package partition

import (
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
)

// CRC32 places keys as librdkafka does by default.
func CRC32() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(func(key []byte, partitions int) int {
		return int(crc32.ChecksumIEEE(key) % uint32(partitions))
	})
}
