package partition

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Random draws a partition for each record, among those that have a leader.
func Random() kgo.Partitioner { return random{} }

type random struct{}

func (r random) ForTopic(string) kgo.TopicPartitioner      { return r }
func (random) RequiresConsistency(*kgo.Record) bool        { return false }
func (random) Partition(_ *kgo.Record, partitions int) int { return rand.N(partitions) }
