// Package outbox publishes an event if and only if a database transaction commits.
// Start with [Outbox.Enqueue], which inserts the event as a row in that transaction. A
// [Relay] then sends the committed rows to Kafka, and deletes them. [Table] connects
// both to a service.
//
// Rows that must be sent in order, such as those of one key, form a lane. A row that
// cannot be sent is held: it and the later rows of its lane are retried separately, so
// that they do not delay other lanes.
package outbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/sqldb"
)

// Outbox holds the events of one topic.
type Outbox struct {
	DB             *sqldb.DB
	Topic          string
	Order          producer.Order
	Stamp          event.Stamp
	MaxRecordBytes int
}

// ErrRefused marks the error of an event that can never be enqueued.
var ErrRefused = errors.New("the outbox cannot take the event")

// header is one of a row's headers, in JSON.
type header struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

// Enqueue adds events to tx, and returns their ids.
//
// It locks their keys until tx ends, and only then numbers the rows. Without that, two
// transactions could commit in the opposite order to their numbers, and the order in
// which the relay sent a key's events would depend on timing.
func (o Outbox) Enqueue(ctx context.Context, tx sqldb.Tx, events ...event.Event) ([]string, error) {
	if _, isTx := tx.(interface{ Rollback() error }); !isTx {
		return nil, fmt.Errorf("%w: pass a transaction, not the database itself", ErrRefused)
	}
	events = slices.Clone(events)
	ids := make([]string, len(events))
	var locks []uint32
	for i := range events {
		e, err := o.check(events[i])
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRefused, err)
		}
		events[i], ids[i] = e, e.ID
		if lock, needed := o.lock(e); needed {
			locks = append(locks, lock)
		}
	}

	slices.Sort(locks) // in one order, so that two calls cannot deadlock
	for _, lock := range slices.Compact(locks) {
		if _, err := tx.ExecContext(ctx, o.DB.Bind(o.DB.LockKey), int32(lock)); err != nil {
			return nil, fmt.Errorf("locking a key of the outbox: %w", err)
		}
	}
	for _, e := range events {
		if err := o.insert(ctx, tx, e); err != nil {
			return nil, fmt.Errorf("adding event %s to the outbox: %w", e.ID, err)
		}
	}
	return ids, nil
}

// check refuses now, while the caller can still roll back, what the relay could
// never send.
func (o Outbox) check(e event.Event) (event.Event, error) {
	e, err := e.Identified(o.Stamp)
	if err != nil {
		return e, err
	}
	if !isText(e.ID) || slices.ContainsFunc(e.Headers, func(h event.Header) bool { return !isText(h.Key) }) {
		return e, errors.New("its id and the names of its headers must be UTF-8 text")
	}
	return e, event.CheckSize(e.Record(o.Topic), o.MaxRecordBytes)
}

func (o Outbox) lock(e event.Event) (lock uint32, needed bool) {
	name := []byte(o.Topic)
	switch {
	case o.DB.LockKey == "", o.Order == producer.Unordered, o.Order == producer.ByKey && e.Key == nil:
		return 0, false
	case o.Order == producer.ByKey:
		name = append(name, e.Key...)
	}
	return crc32.ChecksumIEEE(name) % (1 << 20), true
}

func (o Outbox) insert(ctx context.Context, tx sqldb.Tx, e event.Event) error {
	headers := make([]header, len(e.Headers))
	for i, h := range e.Headers {
		headers[i] = header{h.Key, h.Value}
	}
	encoded, err := json.Marshal(headers)
	if err != nil {
		return err
	}
	_, err = o.DB.Exec(ctx, tx, `
		INSERT INTO kgen_outbox (id, aggregatetype, aggregateid, type, payload, record_key, headers) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		e.ID, o.Topic, textOrNull(e.Key), textOrNull(e.Headers.Get("type")), bytesOrNull(e.Value), bytesOrNull(e.Key), string(encoded))
	return err
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func textOrNull(b []byte) sql.NullString {
	return sql.NullString{String: string(b), Valid: b != nil && isText(string(b))}
}

func bytesOrNull(b []byte) sql.Null[[]byte] { return sql.Null[[]byte]{V: b, Valid: b != nil} }
