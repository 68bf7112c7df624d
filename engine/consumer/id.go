package consumer

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/event"
)

// IDSource finds a record's id and, if it is a CloudEvent, its source.
type IDSource func(*Attempt) (id, source string)

// HeaderID finds an event's id in the named header.
func HeaderID(name string) IDSource {
	sourceHeader, isCloudEvent := map[string]string{"ce_id": "ce_source", "ce-id": "ce-source"}[name]
	return func(a *Attempt) (id, source string) {
		headers := event.Headers(a.Content().Headers)
		if isCloudEvent {
			source = string(headers.Get(sourceHeader))
		}
		return string(headers.Get(name)), source
	}
}

// KeyID names an event by its key.
func KeyID(a *Attempt) (id, source string) { return string(a.Key()), "" }

// OffsetID names an event by its topic, partition and offset. It uses the topic's
// UUID: with the name, the records of a re-created topic would all look like repeats.
func OffsetID(a *Attempt) (id, source string) {
	r, text := a.Record, make([]byte, 0, 64)
	if a.TopicID == [16]byte{} { // before Kafka 3.1
		text = append(text, r.Topic...)
	} else {
		text = hex.AppendEncode(text, a.TopicID[:])
	}
	text = strconv.AppendInt(append(text, '/'), int64(r.Partition), 10)
	return string(strconv.AppendInt(append(text, '/'), r.Offset, 10)), ""
}

// EventID returns the string that identifies a decoded record's event: its id together
// with any source, or its OffsetID if it has no id.
func (a *Attempt) EventID() string {
	switch {
	case a.ID == "":
		id, _ := OffsetID(a)
		return id
	case a.Source == "":
		return a.ID
	}
	return strconv.Itoa(len(a.Source)) + ":" + a.Source + "\x00" + a.ID
}

// IDReused is in the error of an event whose id the store has from a different event.
const IDReused = "another event has already used the id"

// A Renaming is for an event whose id another event has used. Its ID then ends in a tilde and
// its event.Fingerprint, so that it is new to the store, and a repeat of it is not.
type Renaming struct {
	TypeHeader string // the header that holds the event's type, if any
}

func (a *Attempt) idSuffix() string { return "~" + event.Fingerprint(a.Stable(), a.Rename.TypeHeader) }

// OwnID returns the id that the event came with, even under Rename.
func (a *Attempt) OwnID() string {
	if a.Rename != nil {
		return strings.TrimSuffix(a.ID, a.idSuffix())
	}
	return a.ID
}
