package dedupe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
)

// CheckVersion returns a permanent error if a record cannot be guarded by its version:
// finding the version failed with err, the record has no key, or the version is below
// 1.
func CheckVersion(a *consumer.Attempt, version int64, err error) error {
	switch {
	case err != nil:
		return consumer.Permanent(fmt.Errorf("finding the version: %w", err))
	case len(a.Key()) == 0:
		return consumer.Permanent(errors.New("the record has no key, and versions are counted by key"))
	case version < 1:
		return consumer.Permanent(fmt.Errorf("the version is %d, and versions count from 1", version))
	}
	return nil
}

// VersionID names an event by what makes it unique under a version guard.
func VersionID(key []byte, version int64) string { return fmt.Sprintf("%d:%s", version, key) }

// Version returns the entry that a store keeps of a version that it has applied. The
// key's current version is what stops a repeat, and it never expires. The entry, which
// expires like an id, tells whether a later record with this version is the same event.
func (g Rules) Version(a *consumer.Attempt, version int64) Entry {
	return g.entry(a, "version\x00"+VersionID(a.Key(), version))
}

// ParkedVersion returns the entry that a store keeps of a version that it has parked.
func (g Rules) ParkedVersion(a *consumer.Attempt, version int64) Entry {
	return g.entry(a, "parked\x00"+VersionID(a.Key(), version))
}

// ComparePark compares a record with the one that is already parked under the same key
// and version, given as Pack encoded it. It returns a permanent error if they are
// different events.
func (g Rules) ComparePark(ctx context.Context, a *consumer.Attempt, packed []byte) error {
	parked, err := Unpack(packed)
	if err == nil && g.Open != nil {
		err = g.Open(ctx, parked)
	}
	if err != nil {
		return consumer.Outage(err)
	}
	r := parked.Stable()
	return g.compare(a, g.digest(a.Stable()), Stored{Digest: g.digest(r), Partition: r.Partition, Offset: r.Offset})
}

// ParkedDepth is what waits in a store for earlier versions, for all instances together.
type ParkedDepth struct {
	Records int64   `json:"records"`
	Oldest  float64 `json:"oldest_seconds"`
	Error   string  `json:"error,omitempty"` // why the rest is not known
}

// Parked is the outcome of a version that came early. The record gets a second outcome
// when it is finally run.
const Parked consumer.Outcome = "parked"

// Parking is where a store keeps the versions that came early.
type Parking interface {
	// NextParked returns the version after a key's current one, and its record.
	// The record is nil unless that version is parked.
	NextParked(ctx context.Context, key []byte) (version int64, record []byte, err error)
	// Unpark removes a parked record that will not be applied. Applying one removes it.
	Unpark(ctx context.Context, key []byte, version int64) error
}

// Unparking returns a Step that runs step on a record, and then on each parked record
// of its key that has become the next version. The first record is not finished until
// they all are, so after a crash it is read again, and they are run again.
func Unparking(store Parking, step consumer.Step) consumer.Step {
	return func(ctx context.Context, a *consumer.Attempt) error {
		if a.Behind == nil {
			if err := step(ctx, a); err != nil || len(a.Key()) == 0 {
				return err
			}
			a.Behind = a
		}
		for {
			if more, err := unparkNext(ctx, store, step, a); err != nil || !more {
				return err
			}
		}
	}
}

func unparkNext(ctx context.Context, store Parking, step consumer.Step, a *consumer.Attempt) (more bool, err error) {
	finding, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	version, data, err := store.NextParked(finding, a.Key())
	if err != nil || data == nil {
		return false, consumer.Outage(err)
	}
	parked, err := Unpack(data)
	if err != nil {
		return false, consumer.Outage(err)
	}
	r := parked.Record
	if last := a.Behind; last != a && last.Record.Partition == r.Partition && last.Record.Offset == r.Offset {
		parked = last // a retry: keep its count of attempts
	} else if (a.Outcome == Duplicate || a.Outcome == Parked) && len(a.OutcomesBehind) == 0 {
		parked.Number = a.Number // a retry from the queue, where a waited on its behalf
	}
	parked.Read, parked.Lane = a.Read, a.Lane
	a.GoOnTo(parked)
	if err := step(ctx, parked); err != nil {
		if !consumer.IsOutage(err) {
			parked.Number++
		}
		return false, fmt.Errorf("parked version %d, from %d:%d: %w", version, r.Partition, r.Offset, err)
	}

	a.GoOnTo(a)
	a.OutcomesBehind = append(a.OutcomesBehind, parked.Outcome)
	if parked.Outcome == "" {
		// The write that applied it has removed it. If it is there now, the store has since
		// gone back in time, and that is the only copy.
		return true, nil
	}
	removing, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if parked.Outcome == Parked {
		// Likewise if it is early again. It is still the next only if it now gives another
		// version, under which it has just been parked.
		if next, _, err := store.NextParked(removing, a.Key()); err != nil || next != version {
			return true, consumer.Outage(err)
		}
	}
	return true, consumer.Outage(store.Unpark(removing, a.Key(), version))
}

// parkedFormat is the version of a parked record's encoding.
const parkedFormat = 1

type parkedRecord struct {
	Format    int            `json:"format"`
	Topic     string         `json:"topic"`
	TopicID   []byte         `json:"topic_id"`
	Partition int32          `json:"partition"`
	Offset    int64          `json:"offset"`
	Timestamp int64          `json:"timestamp"`
	Key       []byte         `json:"key"`
	Value     []byte         `json:"value"`
	Headers   []parkedHeader `json:"headers"`
}

type parkedHeader struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// Pack encodes a record for parking, with every byte as it was read.
func Pack(a *consumer.Attempt) ([]byte, error) {
	r := a.Record
	p := parkedRecord{
		Format: parkedFormat, Topic: r.Topic, TopicID: a.TopicID[:], Partition: r.Partition, Offset: r.Offset,
		Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value,
	}
	for _, h := range r.Headers {
		p.Headers = append(p.Headers, parkedHeader{[]byte(h.Key), h.Value})
	}
	return json.Marshal(p)
}

// Unpack undoes Pack.
func Unpack(data []byte) (*consumer.Attempt, error) {
	var p parkedRecord
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("reading a parked record: %w", err)
	}
	if p.Format != parkedFormat {
		return nil, fmt.Errorf("a parked record has format %d, and this build reads %d: deploy the newer build", p.Format, parkedFormat)
	}
	a := &consumer.Attempt{Number: 1, Record: &kgo.Record{
		Topic: p.Topic, Partition: p.Partition, Offset: p.Offset, Timestamp: time.UnixMilli(p.Timestamp), Key: p.Key, Value: p.Value,
	}}
	copy(a.TopicID[:], p.TopicID)
	for _, h := range p.Headers {
		a.Record.Headers = append(a.Record.Headers, kgo.RecordHeader{Key: string(h.Name), Value: h.Value})
	}
	return a, nil
}
