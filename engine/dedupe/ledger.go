package dedupe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// LedgerStore reads and writes one group's positions in a store. Each write is one
// atomic step that holds no lock afterwards, so a frozen instance cannot stop its
// successor.
type LedgerStore interface {
	GroupStore
	Positions(ctx context.Context, topic string) (map[int32]consumer.Saved, error)
	// Replace writes a position if the stored one has the owner and serial of
	// old, or if there is none and old's serial is 0.
	Replace(ctx context.Context, topic string, partition int32, old, next consumer.Saved) (bool, error)
	// Advance writes a new serial and offset to each position in moves. It reports false
	// if any of them lacks the move's Owner, or has a serial that is below the move's Known
	// or not below the new serial. It may then have written the others.
	Advance(ctx context.Context, topic string, serial int64, moves []Move) (bool, error)
	// CountIDs returns how many of at most SweepBatch ids are stored.
	CountIDs(ctx context.Context, ids []Hash) (int, error)
}

// Move is one partition's part of an Advance.
type Move struct {
	Partition int32
	Owner     string
	Known     int64 // the serial that the ledger last wrote to this position
	Offset    int64
}

// Ledger keeps a consumer's positions in its store, and notices when the store
// has lost writes. It is a consumer.Keeper.
//
// A restore or a failover takes a store back to an earlier moment. Each write of a
// position gives it a higher serial number, so if the store went back to before the
// last write, its serial is too low. If it went back only to a moment after that write,
// an id is missing: the ledger remembers the ids stored since, and checks that all are
// still there before it moves the position.
type Ledger struct {
	store          LedgerStore
	service, topic string
	group          string
	instance       string // begins the owner of each position that this ledger takes

	writing client.Mutex // held throughout Take, Save and Check
	serial  int64        // the highest so far

	mu    sync.Mutex
	owned map[partition]*ownedPartition
}

type partition struct {
	topic  string
	number int32
}

// An ownedPartition is what the ledger knows of a partition since it took it over.
type ownedPartition struct {
	owner          string
	serial, offset int64
	unsaved        map[Hash]bool   // the ids stored since the last save
	lastInLane     map[uint64]Hash // the latest of those ids in each lane (see consumer.Attempt)
	suspect        bool            // a Fence has failed
}

// NewLedger returns the ledger of a service that reads a topic as a group.
func NewLedger(store LedgerStore, service, topic, group string) *Ledger {
	return &Ledger{store: store, service: service, topic: topic, group: group, instance: rand.Text(), owned: make(map[partition]*ownedPartition)}
}

// Load implements consumer.Keeper.
func (l *Ledger) Load(ctx context.Context, topic string) (map[int32]consumer.Saved, error) {
	saved, err := l.store.Positions(ctx, topic)
	if err != nil {
		return nil, fmt.Errorf("reading positions from the store: %w", err)
	}
	return saved, nil
}

// Take implements consumer.Keeper. Each take has an owner of its own. Otherwise a write
// that was sent before the store went back, and arrives after the partition is taken
// again, would pass its [Fence] ahead of the lost events of its key.
func (l *Ledger) Take(ctx context.Context, topic string, number int32, at consumer.Saved) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if at.Serial == 0 {
		if err := l.recordGroup(ctx); err != nil {
			return err
		}
	}
	l.serial = max(l.serial, at.Serial) + 1
	next := at
	next.Owner, next.Serial = fmt.Sprintf("%s.%d", l.instance, l.serial), l.serial
	replaced, err := l.store.Replace(ctx, topic, number, at, next)
	if err == nil && !replaced {
		err = errors.New("it has changed since it was read")
	}
	if err != nil {
		return fmt.Errorf("taking the position of partition %d: %w", number, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.owned[partition{topic, number}] = &ownedPartition{
		owner: next.Owner, serial: next.Serial, offset: at.Offset, unsaved: make(map[Hash]bool), lastInLane: make(map[uint64]Hash),
	}
	return nil
}

// Save implements consumer.Keeper.
func (l *Ledger) Save(ctx context.Context, topic string, positions map[int32]consumer.Saved) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	moves, ids := l.snapshot(topic, slices.Sorted(maps.Keys(positions)))
	if len(ids) > 0 || len(moves) > 1 {
		// Raise the serial before checking the ids. If the store then goes back in time
		// between that check and the write of the offsets, the write fails. This also finds
		// a lost position before any other has moved.
		if err := l.advance(ctx, topic, moves); err != nil {
			return err
		}
		if err := l.findAll(ctx, ids); err != nil {
			return err
		}
	}
	for i := range moves {
		moves[i].Offset = positions[moves[i].Partition].Offset
	}
	if err := l.advance(ctx, topic, moves); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range moves {
		h := l.owned[partition{topic, m.Partition}]
		h.serial, h.offset = m.Known, m.Offset
		maps.DeleteFunc(h.unsaved, func(id Hash, _ bool) bool { return ids[id] })
		maps.DeleteFunc(h.lastInLane, func(_ uint64, id Hash) bool { return ids[id] })
	}
	return nil
}

// snapshot returns moves that leave the partitions where they are, and their
// unsaved ids.
func (l *Ledger) snapshot(topic string, numbers []int32) (moves []Move, ids map[Hash]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ids = make(map[Hash]bool)
	for _, number := range numbers {
		h := l.owned[partition{topic, number}]
		moves = append(moves, Move{number, h.owner, h.serial, h.offset})
		maps.Copy(ids, h.unsaved)
	}
	return moves, ids
}

// advance writes the moves, and sets Known in each to the new serial.
func (l *Ledger) advance(ctx context.Context, topic string, moves []Move) error {
	l.serial++
	for batch := range slices.Chunk(moves, SweepBatch) {
		advanced, err := l.store.Advance(ctx, topic, l.serial, batch)
		if err != nil {
			return err
		}
		if !advanced {
			return errors.Join(errors.New("the store refused the position"), l.compare(ctx, topic, batch))
		}
		for i := range batch {
			batch[i].Known = l.serial
		}
	}
	return nil
}

func (l *Ledger) findAll(ctx context.Context, ids map[Hash]bool) error {
	for batch := range slices.Chunk(slices.Collect(maps.Keys(ids)), SweepBatch) {
		found, err := l.store.CountIDs(ctx, batch)
		if err != nil {
			return err
		}
		if found < len(batch) {
			return fmt.Errorf("%w: it lacks events that it had confirmed", consumer.ErrBehind)
		}
	}
	return nil
}

// compare returns an error unless the store has the known serials, from this ledger.
func (l *Ledger) compare(ctx context.Context, topic string, moves []Move) error {
	saved, err := l.Load(ctx, topic)
	if err != nil {
		return err
	}
	for _, m := range moves {
		switch at := saved[m.Partition]; {
		case at.Serial > m.Known && strings.HasPrefix(at.Owner, l.instance):
			// A write of this ledger went through without an answer. If it was a Take, it changed the owner.
			l.mu.Lock()
			l.owned[partition{topic, m.Partition}].owner = at.Owner
			l.mu.Unlock()
		case at.Serial > m.Known:
			return fmt.Errorf("another instance has taken partition %d: %w", m.Partition, consumer.ErrRejoin)
		case at.Owner != m.Owner || at.Serial < m.Known:
			return fmt.Errorf("%w: it lacks the position that it had confirmed for partition %d", consumer.ErrBehind, m.Partition)
		}
	}
	return nil
}

// Check implements consumer.Keeper.
func (l *Ledger) Check(ctx context.Context, topic string, numbers []int32) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	moves, _ := l.snapshot(topic, numbers)
	if err := l.compare(ctx, topic, moves); err != nil {
		return err
	}
	_, ids := l.snapshot(topic, l.suspects(topic, numbers))
	return l.findAll(ctx, ids)
}
