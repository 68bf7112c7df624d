package partition

import "github.com/twmb/franz-go/pkg/kgo"

// Murmur2 places keys as the Java client does.
func Murmur2() kgo.Partitioner { return kgo.StickyKeyPartitioner(nil) }
