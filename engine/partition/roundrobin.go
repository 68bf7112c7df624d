package partition

import "github.com/twmb/franz-go/pkg/kgo"

// RoundRobin gives each record to the next partition, whatever its key.
func RoundRobin() kgo.Partitioner { return kgo.RoundRobinPartitioner() }
