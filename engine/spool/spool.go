// Package spool keeps events durably, in order, while Kafka is away.
package spool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kgen/kgen/engine/event"
)

// Store is a durable queue of encoded entries. One goroutine at a time appends,
// and another reads and removes. The reader may leave entries in their place and
// go on with later ones.
type Store interface {
	// Append stores as many of the entries as fit, from the first, and returns
	// how many. After an error none is stored, unless it is an ErrUnsure.
	Append(ctx context.Context, entries [][]byte) (int, error)
	// Pending reports whether the store may still hold an entry that this process
	// appended, or that was there when it started.
	Pending() bool
	// Read returns the oldest entries after those that Remove has kept. They stay
	// stored. It may return kept entries again, but never passes over any other.
	Read(ctx context.Context) (Page, error)
	// Remove removes the entries of the last page, except for those at the indexes
	// in keep, which ascend. It first stores the entries in setAside apart.
	Remove(ctx context.Context, keep []int, setAside [][]byte) error
	// Rewind makes Read start from the oldest entry again.
	Rewind()
	// Depth may be called from any goroutine.
	Depth(ctx context.Context) Depth
	Close() error
}

// Page is the result of a Read. One with no entries that is not the last means
// that another process is sending the spool.
type Page struct {
	Entries [][]byte
	// Last is set if nothing was stored after these entries when Read was called.
	Last bool
}

// Depth is how much a Store holds.
type Depth struct {
	WaitingBytes  int64  `json:"waiting_bytes"`
	SetAsideBytes int64  `json:"set_aside_bytes"`
	MaxBytes      int64  `json:"max_bytes"`       // of both together
	Error         string `json:"error,omitempty"` // why they are not known
}

// ErrLost marks an error of Read that says that entries are gone.
var ErrLost = errors.New("data loss")

// ErrUnsure marks an error after which the entries may be stored all the same.
var ErrUnsure = errors.New("the spool did not confirm the write")

// entryFormat is the version of an entry's encoding.
const entryFormat = 1

// Entry is a spooled event.
type Entry struct {
	Topic     string
	Event     event.Event
	SpooledAt time.Time
	// Error is why it was set aside.
	Error string
}

// Names and ids are bytes here, as JSON would alter any that are not UTF-8.
type encodedEntry struct {
	Format    int             `json:"format"`
	Topic     string          `json:"topic"`
	ID        []byte          `json:"id"`
	Key       []byte          `json:"key"`
	Value     []byte          `json:"value"`
	Headers   []encodedHeader `json:"headers,omitempty"`
	SpooledAt int64           `json:"at"`
	Error     string          `json:"error,omitempty"`
}

type encodedHeader struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// Encode returns the entry as a store holds it.
func (e Entry) Encode() []byte {
	encoded := encodedEntry{
		Format: entryFormat, Topic: e.Topic, ID: []byte(e.Event.ID), Key: e.Event.Key, Value: e.Event.Value,
		SpooledAt: e.SpooledAt.UnixMilli(), Error: e.Error,
	}
	for _, h := range e.Event.Headers {
		if h.Key != event.IDHeader {
			encoded.Headers = append(encoded.Headers, encodedHeader{[]byte(h.Key), h.Value})
		}
	}
	data, _ := json.Marshal(encoded) // bytes, text and numbers cannot fail
	return data
}

// ErrNewer is the error of an entry that a later build wrote.
var ErrNewer = errors.New("the spool was written by a newer build of the service: run that one")

// Decode undoes Encode. If data is no entry, it returns one that holds data as
// its value, with the error.
func Decode(data []byte) (Entry, error) {
	var encoded encodedEntry
	err := json.Unmarshal(data, &encoded)
	if encoded.Format > entryFormat {
		return Entry{}, ErrNewer
	}
	if err != nil || encoded.Format != entryFormat {
		err = fmt.Errorf("%d bytes are torn or damaged", len(data))
		return Entry{Event: event.Event{Value: data}, Error: err.Error()}, err
	}
	e := Entry{
		Topic: encoded.Topic, SpooledAt: time.UnixMilli(encoded.SpooledAt), Error: encoded.Error,
		Event: event.Event{ID: string(encoded.ID), Key: encoded.Key, Value: encoded.Value},
	}
	for _, h := range encoded.Headers {
		e.Event.Headers = append(e.Event.Headers, event.Header{Key: string(h.Name), Value: h.Value})
	}
	return e, nil
}

// State says whether a listed entry will still be sent.
type State string

// The states of a listed entry.
const (
	Waiting  State = "waiting"
	SetAside State = "set-aside"
)

// List writes a JSON line for each entry.
func List(out io.Writer, state State, entries [][]byte) error {
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	for _, data := range entries {
		e, err := Decode(data)
		if errors.Is(err, ErrNewer) {
			return err
		}
		err = lines.Encode(struct {
			State     State     `json:"state"`
			ID        string    `json:"id"`
			Topic     string    `json:"topic"`
			SpooledAt time.Time `json:"spooled_at,omitzero"`
			Error     string    `json:"error,omitempty"`
			event.Listed
		}{state, e.Event.ID, e.Topic, e.SpooledAt.UTC(), e.Error, event.List(e.Event.Key, e.Event.Value)})
		if err != nil {
			return err
		}
	}
	return nil
}
