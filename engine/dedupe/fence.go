package dedupe

import (
	"errors"
	"maps"
	"slices"

	"github.com/kgen/kgen/engine/consumer"
)

// A Fence is a condition that a store checks atomically with a record's write: the
// partition has not been taken since, and the store still has what was written before.
// Without it, a store that had lost a key's last event would accept the next one, and
// get the lost one afterwards, out of order.
type Fence struct {
	// The partition's position must have this Owner, and this Serial or a higher one.
	Owner  string
	Serial int64
	// After, if not nil, is an id that must be stored: that of the previous record in this
	// record's order, if the ledger has not saved a position since.
	After []byte

	ledger *Ledger
	owned  *ownedPartition
	lane   uint64
}

var errFenced = errors.New("the store has lost earlier writes, or another instance has taken the partition")

// Fence returns the fence of a record whose partition the ledger has taken.
func (l *Ledger) Fence(a *consumer.Attempt) Fence {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.owned[partition{a.Read.Topic, a.Read.Partition}]
	f := Fence{Owner: h.owner, Serial: h.serial, ledger: l, owned: h, lane: a.Lane}
	if last, unsaved := h.lastInLane[a.Lane]; unsaved {
		f.After = last[:]
	}
	return f
}

// Passed notes that the store has confirmed an entry, so that the ledger checks that it
// is still there before it next saves a position.
func (f Fence) Passed(entry Entry) {
	f.ledger.mu.Lock()
	defer f.ledger.mu.Unlock()
	f.owned.unsaved[entry.ID] = true
	if f.lane != 0 {
		f.owned.lastInLane[f.lane] = entry.ID
	}
}

// Found notes an entry that was stored already. If an earlier attempt at this same
// record stored it, the ledger may never have been told, so it is treated as Passed.
func (f Fence) Found(entry Entry, stored Stored) {
	if stored.Partition == entry.Read.Partition && stored.Offset == entry.Read.Offset {
		f.Passed(entry)
	}
}

// Failed returns the error of a record that the fence has stopped. The ledger's
// next Check finds out why.
func (f Fence) Failed() error {
	f.ledger.mu.Lock()
	defer f.ledger.mu.Unlock()
	f.owned.suspect = true
	return consumer.Outage(errFenced)
}

// suspects returns the partitions in which a fence has failed since the last call.
func (l *Ledger) suspects(topic string, numbers []int32) []int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(numbers), func(number int32) bool {
		h := l.owned[partition{topic, number}]
		suspect := h.suspect
		h.suspect = false
		return !suspect
	})
}

// Fences is the condition that every [Fence] of a batch holds.
type Fences struct {
	Topic      string
	Partitions map[int32]Fence // of which only Owner and Serial count
	After      []Hash          // without repeats

	items []Item
}

// FencesOf joins the fences of some items of one topic. Within the batch a lane needs
// none, as its records are stored together.
func FencesOf(items []Item) Fences {
	all := Fences{Topic: items[0].Read.Topic, Partitions: make(map[int32]Fence), items: items}
	after := make(map[Hash]bool)
	for _, item := range items {
		// If the partition was taken again between two items, the first one's fence must fail the batch.
		if f, seen := all.Partitions[item.Read.Partition]; !seen || f.Owner == item.Fence.Owner && f.Serial < item.Fence.Serial {
			all.Partitions[item.Read.Partition] = item.Fence
		}
		if item.Fence.After != nil {
			after[Hash(item.Fence.After)] = true
		}
	}
	all.After = slices.Collect(maps.Keys(after))
	return all
}

// Failed is [Fence.Failed] for each of the fences.
func (f Fences) Failed() (err error) {
	for _, item := range f.items {
		err = item.Fence.Failed()
	}
	return err
}
