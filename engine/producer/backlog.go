package producer

import (
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// allPartitions stands in a backlog for events whose partitions are not known.
const allPartitions int32 = -2

// A backlog knows which partitions have events in the spool that this process's
// sends must not overtake. It may name too many, never too few. It does no I/O,
// and its size depends only on the number of partitions.
//
// A key's partition depends on how many there are, so the backlog keeps the count
// by which it placed its events. If the topic has grown since, its numbers are no
// longer those of real partitions, but each key still has exactly one.
type backlog struct {
	partitionOf func(r *kgo.Record, partitions int) int32

	mu         sync.Mutex
	appends    uint64 // to the spool, so far
	partitions int
	lastAppend map[int32]uint64 // by partition, the last that had an event for it
	skipped    map[int32]bool   // the partitions that the drain is not sending
}

// newBacklog takes whether the spool may hold an earlier process's events.
func newBacklog(partitionOf func(*kgo.Record, int) int32, inherited bool) *backlog {
	b := &backlog{partitionOf: partitionOf, lastAppend: make(map[int32]uint64)}
	if inherited {
		b.lastAppend[allPartitions] = 0
	}
	return b
}

// add follows an append that may have stored sends. The topic has so many
// partitions, or 0 if that is not known.
func (b *backlog) add(sends []*send, partitions int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.appends++
	if len(b.lastAppend) == 0 {
		b.partitions = partitions
	}
	if b.partitions == 0 {
		b.lastAppend[allPartitions] = b.appends
		return
	}
	for _, s := range sends {
		b.lastAppend[b.partitionOf(s.record, b.partitions)] = b.appends
	}
}

// split separates the sends that may go straight to Kafka from those that must
// follow others through the spool. All those of one key are on the same side.
func (b *backlog) split(sends []*send) (direct, behind []*send) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.lastAppend) == 0 {
		return sends, nil
	}
	if _, all := b.lastAppend[allPartitions]; all {
		return nil, sends
	}
	for _, s := range sends {
		if _, spooled := b.lastAppend[b.partitionOf(s.record, b.partitions)]; spooled {
			behind = append(behind, s)
		} else {
			direct = append(direct, s)
		}
	}
	return direct, behind
}

// appendCount is what the drain notes before it reads, to give to sent.
func (b *backlog) appendCount() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.appends
}

// sent records that all the events of the first appends have left the spool,
// except for those of the skipped partitions, out of so many.
func (b *backlog) sent(appends uint64, skipped map[int32]bool, partitions int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skipped = maps.Clone(skipped)
	if len(skipped) > 0 && len(b.lastAppend) > 0 && partitions != b.partitions {
		b.partitions, b.lastAppend = partitions, map[int32]uint64{allPartitions: b.appends}
	}
	if last, all := b.lastAppend[allPartitions]; all && last <= appends {
		for p := range skipped {
			b.lastAppend[p] = max(b.lastAppend[p], last)
		}
	}
	maps.DeleteFunc(b.lastAppend, func(p int32, last uint64) bool { return last <= appends && !skipped[p] })
}

// resume records that the drain is trying the skipped partitions again.
func (b *backlog) resume() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skipped = nil
}

// clear records that nothing is left to follow. No append may be under way.
func (b *backlog) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.lastAppend)
}

func (b *backlog) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.lastAppend) == 0
}

// drainable reports whether waiting for the drain could free a partition.
func (b *backlog) drainable() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for p := range b.lastAppend {
		if !b.skipped[p] {
			return true
		}
	}
	return false
}
