package deadletter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// Selection picks the letters that match all of its fields that are set. The zero value picks
// every letter.
type Selection struct {
	// ID and Key are compared with a listing's id, and with its key, key_base64 or decoded_key.
	ID, Key string
	// From is where the record was read. Its Topic is not looked at.
	From *consumer.Position
	// Since and Until limit when it failed. Until itself is left out.
	Since, Until time.Time
	// Error is a part of the error's text.
	Error string
	// AsNew picks only letters whose id another event had used. A replay then applies each under
	// an id of its own. See consumer.Renaming.
	AsNew bool
}

func (s Selection) check() error {
	if s.AsNew && s.ID == "" && s.From == nil {
		return errors.New("--as-new applies an event that may be a resend, so name it with --id or --offset")
	}
	return nil
}

// entry is one line of a listing.
type entry struct {
	ID        string    `json:"id"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	FailedAt  time.Time `json:"failed_at"`
	Error     string    `json:"error"`
	Replayed  bool      `json:"replayed"`
	Discarded bool      `json:"discarded,omitempty"`
	// InSource is set if the letter lacks the key and value, which are only in the
	// source topic.
	InSource bool `json:"in_source,omitempty"`
	event.Listed
	event.Decoded
	Headers []event.ListedHeader `json:"headers"`
}

// pick returns a letter's entry, and whether s picks it. What is slow to find out is in the
// entry only if s needs it, or whole is set.
func (b Backlog) pick(ctx context.Context, s Selection, letter *kgo.Record, whole bool) (e entry, picked bool) {
	headers := event.Headers(letter.Headers)
	e = entry{FailedAt: letter.Timestamp.UTC(), Error: string(headers.Get(headerError)), InSource: isShrunk(letter)}
	a, err := unwrap(letter)
	if err != nil {
		a, e.Error = &consumer.Attempt{Record: letter}, err.Error()
	}
	r := a.Record
	e.Topic, e.Partition, e.Offset = r.Topic, r.Partition, r.Offset
	switch {
	case b.isAnothers(letter),
		s.From != nil && (s.From.Partition != r.Partition || s.From.Offset != r.Offset),
		e.FailedAt.Before(s.Since), !s.Until.IsZero() && !e.FailedAt.Before(s.Until),
		!strings.Contains(e.Error, s.Error), s.AsNew && !strings.Contains(e.Error, consumer.IDReused):
		return e, false
	case !whole && s.ID == "" && s.Key == "":
		return e, true
	}

	var found string
	if b.Decode != nil && err == nil && !e.InSource {
		found, e.Decoded = b.Decode(ctx, a)
	}
	e.ID = cmp.Or(string(headers.Get(headerID)), found, string(headers.Get(event.IDHeader)))
	e.Listed, e.Headers = event.List(r.Key, r.Value), event.ListHeaders(r.Headers)
	return e, (s.ID == "" || s.ID == e.ID) && (s.Key == "" || e.hasKey(s.Key))
}

func (e entry) hasKey(key string) bool {
	var text string
	_ = json.Unmarshal(e.DecodedKey, &text) // it stays empty unless the key is a string
	return e.Key != nil && *e.Key == key || key == e.KeyBase64 || key == string(e.DecodedKey) || key == text
}
