package consumer

import (
	"math/bits"
	"math/rand/v2"
)

// lastTasks holds the last task of each lane that has one. It stands in for a map, to which
// nearly every record would be added and from which it would be deleted, under the consumer's
// lock. It is a hash table with linear probing. The zero value is empty.
type lastTasks struct {
	slots []laneSlot // a power of two, at most a quarter of them in use
	lanes int
	// A lane's home is the top bits of its product with a random odd number, so that no
	// producer can choose keys that crowd together.
	factor uint64
	shift  uint8
}

type laneSlot struct {
	lane lane // noLane if the slot is free
	last *task
}

func (m *lastTasks) home(l lane) int { return int(uint64(l) * m.factor >> m.shift) }

// find returns the index of l's slot, or else of the free one in which it belongs.
func (m *lastTasks) find(l lane) int {
	i := m.home(l)
	for m.slots[i].lane != l && m.slots[i].lane != noLane {
		i = (i + 1) & (len(m.slots) - 1)
	}
	return i
}

// get returns the last task of l, or nil.
func (m *lastTasks) get(l lane) *task {
	if m.lanes == 0 {
		return nil
	}
	return m.slots[m.find(l)].last
}

// swap makes t the last task of its lane, which is not noLane, and returns the one that was.
func (m *lastTasks) swap(t *task) (before *task) {
	if 4*m.lanes >= len(m.slots) {
		m.grow()
	}
	slot := &m.slots[m.find(t.lane)]
	if before = slot.last; before == nil {
		m.lanes++
	}
	*slot = laneSlot{t.lane, t}
	return before
}

// remove empties t's lane, if t is its last task.
func (m *lastTasks) remove(t *task) {
	if m.lanes == 0 {
		return
	}
	hole, mask := m.find(t.lane), len(m.slots)-1
	if m.slots[hole].last != t {
		return
	}
	// A search stops at a free slot, so a lane whose search passes the hole must move into it.
	for i := (hole + 1) & mask; m.slots[i].lane != noLane; i = (i + 1) & mask {
		if (i-m.home(m.slots[i].lane))&mask >= (i-hole)&mask {
			m.slots[hole], hole = m.slots[i], i
		}
	}
	m.slots[hole] = laneSlot{}
	m.lanes--
}

func (m *lastTasks) grow() {
	old, size := m.slots, max(256, 2*len(m.slots))
	m.slots, m.factor, m.shift = make([]laneSlot, size), rand.Uint64()|1, uint8(64-bits.TrailingZeros(uint(size)))
	for _, slot := range old {
		if slot.lane != noLane {
			m.slots[m.find(slot.lane)] = slot
		}
	}
}
