package dedupe

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// StoreTimeout is the timeout of one request to a store.
const StoreTimeout = 5 * time.Second

// Hash is the form in which a store keeps an id or a key. Hashes compare exactly,
// whatever the id's length and bytes, and whatever the database's collation.
type Hash [sha256.Size]byte

// HashOf returns the hash of an id or key within a group.
func HashOf(group string, name []byte) Hash {
	return sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(group), group, name))
}

// Entry is what a store keeps of an event that it has handled.
type Entry struct {
	ID Hash
	// Digest is an event.Digest. After it come a hash of the event's type, if the Rules
	// have a TypeHeader, and for a CloudEvent a checksum of its source.
	Digest []byte
	Read   consumer.Position
}

// Stored is an Entry as a store returns it.
type Stored struct {
	// Digest is nil for an id that was stored in format 1, which had no digests. Any event
	// with that id is then taken for a repeat.
	Digest    []byte
	Partition int32
	Offset    int64
}

// A Finder looks an id up.
type Finder interface {
	// Find returns nil unless the id is stored as handled.
	Find(context.Context, Hash) (*Stored, error)
}

// Rules are a service's rules for identifying an event, and for telling a repeat from a
// different event with the same id.
type Rules struct {
	Group string
	// Scope, if set, keeps these ids and versions apart from those of the group's other
	// inputs. It is part of what is stored, so it must never change.
	Scope string
	// TypeHeader is the header that holds an event's type, if there is one.
	TypeHeader string
	// IDFrom says where ids come from, as --id-from spells it, for error messages. It is
	// empty if events are identified by key and version.
	IDFrom string
	// SkipMismatch treats every record with a stored id as a repeat, even if its digest
	// differs.
	SkipMismatch bool
	// Open, if set, gives a parked record its Unwrapped and its Payload. An error is an outage.
	Open func(context.Context, *consumer.Attempt) error
	Log  *slog.Logger
}

// Hash returns the hash of an id or key within the group and scope.
func (g Rules) Hash(name []byte) Hash { return HashOf(g.Scoped(g.Group), name) }

// Scoped returns name with the scope after it. No group or topic has a slash in its name.
func (g Rules) Scoped(name string) string {
	if g.Scope == "" {
		return name
	}
	return name + "/" + g.Scope
}

// Duplicate is the outcome of a record whose event had been handled before.
const Duplicate consumer.Outcome = "duplicate"

// Identify returns a record's entry, or a permanent error if it has no id.
//
// A CloudEvent's id is unique only within its source. The first source to use an id
// stores it under the id alone, like any other event. Later sources store it under the
// source and the id together.
func (g Rules) Identify(ctx context.Context, store Finder, a *consumer.Attempt) (Entry, error) {
	if a.ID == "" {
		return Entry{}, consumer.Permanent(g.noID(a))
	}
	entry := g.entry(a, a.ID)
	if a.Source == "" {
		return entry, nil
	}
	entry.Digest = binary.BigEndian.AppendUint32(entry.Digest, crc32.ChecksumIEEE([]byte(a.Source)))
	withSource := g.Hash([]byte(a.EventID()))
	second, err := store.Find(ctx, withSource) // look here first: the entry under the id alone may have expired
	var first *Stored
	if err == nil && second == nil {
		first, err = store.Find(ctx, entry.ID)
	}
	if err != nil {
		return Entry{}, consumer.Outage(fmt.Errorf("looking the id up: %w", err))
	}
	if second != nil || first != nil && first.isOfOtherSource(entry) {
		entry.ID = withSource
	}
	return entry, nil
}

const (
	digestSize = len(event.Digest{})
	typeSize   = 6 // more than a source's checksum, so that a digest's length tells which it has
)

// extras returns what follows the event.Digest in a stored digest. Either may be empty.
func extras(digest []byte) (eventType, source []byte) {
	if rest := digest[digestSize:]; len(rest) >= typeSize {
		return rest[:typeSize], rest[typeSize:]
	}
	return nil, digest[digestSize:]
}

func (s Stored) isOfOtherSource(entry Entry) bool {
	if len(s.Digest) < digestSize {
		return false
	}
	_, source := extras(entry.Digest)
	_, storedSource := extras(s.Digest)
	return len(source) > 0 && !bytes.Equal(source, storedSource)
}

func (g Rules) entry(a *consumer.Attempt, name string) Entry {
	return Entry{ID: g.Hash([]byte(name)), Digest: g.digest(a.Stable()), Read: a.Read}
}

// digest returns an Entry's Digest, up to the source. Two events may differ in nothing
// but their type, and event.DigestOf knows only the usual headers for that.
func (g Rules) digest(r *kgo.Record) []byte {
	digest := event.DigestOf(r)
	if g.TypeHeader == "" {
		return digest[:]
	}
	sum := sha256.Sum256(event.Headers(r.Headers).Get(g.TypeHeader))
	return append(digest[:], sum[:typeSize]...)
}

// sameEvent compares the types only if both digests have one, as an input may have gained
// or lost its types since the earlier was stored.
func sameEvent(a, b []byte) bool {
	typeA, _ := extras(a)
	typeB, _ := extras(b)
	return event.Digest(a).SameEvent(event.Digest(b)) && (typeA == nil || typeB == nil || bytes.Equal(typeA, typeB))
}

func (g Rules) noID(a *consumer.Attempt) error {
	var names []string
	for _, h := range a.Record.Headers[:min(len(a.Record.Headers), 20)] {
		names = append(names, fmt.Sprintf("%.40q", h.Key))
	}
	headers := "It has no headers"
	if len(names) > 0 {
		headers = "Its headers are " + strings.Join(names, ", ")
	}
	return fmt.Errorf("the record has no id at %s, or only a stand-in such as null or the all-zero UUID, so a repeat of it could not be recognised. %s. "+
		"Have its producer set the id, or regenerate with another --id-from: header:NAME, field:PATH, key, offset or func", g.IDFrom, headers)
}

// Repeat finishes a record whose id is already stored, as a Duplicate. If the digests
// show that a different event stored that id, it returns a permanent error instead.
func (g Rules) Repeat(a *consumer.Attempt, entry Entry, stored Stored) error {
	if stored.isOfOtherSource(entry) {
		return consumer.Outage(errors.New("an event of another source has just stored the same id")) // the retry stores it under its source and id
	}
	if err := g.compare(a, entry.Digest, stored); err != nil {
		return err
	}
	a.Outcome = Duplicate
	g.Log.Debug("duplicate skipped", consumer.Describe(a.Record))
	return nil
}

func (g Rules) compare(a *consumer.Attempt, digest []byte, stored Stored) error {
	if g.SkipMismatch || len(stored.Digest) < digestSize || sameEvent(digest, stored.Digest) {
		return nil
	}
	what, cure := "another event has already used this key and version", "Have the producer give each event of a key its own version"
	if g.IDFrom != "" {
		what, cure = fmt.Sprintf("%s %.200q", consumer.IDReused, a.ID), "To apply this one too, replay it with --as-new. Have the producer give each event its own id, or regenerate with another --id-from"
	}
	return consumer.Permanent(fmt.Errorf("%s: it was read at %d:%d, with another topic, key, type or value. %s. "+
		"If resends of one event may differ, set dedupe.mismatch=skip", what, stored.Partition, stored.Offset, cure))
}
