package availability

import "github.com/twmb/franz-go/pkg/kgo"

// AnyPartition stands for the partition of a record that is not bound to one,
// such as a record without a key.
const AnyPartition int32 = -1

// PartitionOf returns where the client would put r if the topic had so many
// partitions, or AnyPartition.
func (t *Topic) PartitionOf(r *kgo.Record, partitions int) int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if partitions == 0 || needsClientState(t.partitioner) || !t.partitioner.RequiresConsistency(r) {
		return AnyPartition
	}
	if p := t.partitioner.Partition(r, partitions); 0 <= p && p < partitions {
		return int32(p)
	}
	return AnyPartition // the client will refuse the record
}

// Check returns an ErrDown if, by status, no partition that r may go to takes writes.
func (t *Topic) Check(r *kgo.Record, status Status) error {
	if len(status.Down) == 0 {
		return nil
	}
	p := t.PartitionOf(r, status.Partitions)
	if p == AnyPartition && len(status.Down) == status.Partitions {
		p = 0
	}
	return status.Down[p]
}

// needsClientState reports whether only the client can call a partitioner.
func needsClientState(p kgo.TopicPartitioner) bool {
	_, needs := p.(kgo.TopicBackupPartitioner)
	return needs
}

// ForTopic implements kgo.Partitioner. It places records as the watcher's own
// partitioner does, but keeps those that may go anywhere off the partitions that
// are down. The client does that only for a partition without a leader.
func (w *Watcher) ForTopic(name string) kgo.TopicPartitioner {
	inner := w.partitioner.ForTopic(name)
	if needsClientState(inner) {
		return inner
	}
	a := &avoiding{inner: inner, topic: w.Topic(name)}
	// The client asks a partitioner with OnNewBatch twice for a batch's first record,
	// which would make a round-robin one miss partitions.
	if sticky, ok := inner.(kgo.TopicPartitionerOnNewBatch); ok {
		return avoidingSticky{a, sticky}
	}
	return a
}

type avoidingSticky struct {
	*avoiding
	kgo.TopicPartitionerOnNewBatch
}

// avoiding relies on the client's calls for one record being made under one lock,
// with RequiresConsistency first.
type avoiding struct {
	inner kgo.TopicPartitioner
	topic *Topic
	avoid map[int32]error // for the current record
	up    []int
}

// RequiresConsistency is also true while there are partitions to avoid. Only then
// is the answer of Partition a partition's number, and not a place in the
// client's own list of those with a leader.
func (a *avoiding) RequiresConsistency(r *kgo.Record) bool {
	if a.avoid = nil; a.inner.RequiresConsistency(r) {
		return true
	}
	a.avoid = a.topic.Status().Down
	return len(a.avoid) > 0
}

func (a *avoiding) Partition(r *kgo.Record, partitions int) int {
	if len(a.avoid) == 0 || len(a.avoid) >= partitions {
		return a.inner.Partition(r, partitions)
	}
	a.up = a.up[:0]
	for p := range partitions {
		if a.avoid[int32(p)] == nil {
			a.up = append(a.up, p)
		}
	}
	if i := a.inner.Partition(r, len(a.up)); 0 <= i && i < len(a.up) {
		return a.up[i]
	}
	return -1
}
