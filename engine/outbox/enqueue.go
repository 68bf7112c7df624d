package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/sqldb"
)

// ErrRefused marks the error of an event that can never be enqueued.
var ErrRefused = errors.New("the outbox cannot take the event")

// The limits of one statement of Enqueue.
const (
	statementRows = 256
	// statementBytes is well below MySQL's smallest usual max_allowed_packet.
	statementBytes = 1 << 20
	// localStatementRows applies to SQLite, which has no round trips to save, and whose
	// driver binds n arguments in n² steps.
	localStatementRows = 16
)

// header is one of a row's headers, in JSON.
type header struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

// An entry is a row that has passed its checks, and is yet to be inserted.
type entry struct {
	event.Event // with its topic's name in Kafka
	headers     string
}

const (
	insertInto = `INSERT INTO kgen_outbox (id, aggregatetype, aggregateid, type, payload, record_key, headers)`
	columns    = 7
)

// appendTo appends the values of the entry's columns.
func (e entry) appendTo(args []any) []any {
	return append(args, e.ID, e.Topic, textOrNull(e.Key), textOrNull(e.Headers.Get("type")), bytesOrNull(e.Value), bytesOrNull(e.Key), e.headers)
}

// Enqueue is Set.Enqueue for a service with one topic.
func (o Outbox) Enqueue(ctx context.Context, tx sqldb.Execer, events ...event.Event) ([]string, error) {
	return Set{o}.Enqueue(ctx, tx, events...)
}

// Enqueue adds events to tx, each for the topic that it names, and returns their ids. If
// it refuses one, it adds none. tx may come from any pool of the same database.
//
// It locks their keys until tx ends, and only then numbers the rows. Without that, two
// transactions could commit in the opposite order to their numbers, and the order in
// which the relay sent a key's events would depend on timing.
func (s Set) Enqueue(ctx context.Context, tx sqldb.Execer, events ...event.Event) (_ []string, failure error) {
	if _, isTx := tx.(interface{ Rollback() error }); !isTx {
		return nil, fmt.Errorf("%w: pass a transaction, not the database itself", ErrRefused)
	}
	topics, ids, entries := s.topics(), make([]string, len(events)), make([]entry, len(events))
	var locks []uint32
	for i, e := range events {
		place, err := topics.Index(e.Topic)
		if err == nil && s[place].Tracer != nil && !event.IsTraced(e) {
			var span producer.Span
			e.Headers, span = s[place].Tracer.Start(ctx, producer.Storing, s[place].Topic, e.Headers)
			defer func() { span.End(producer.Result{ID: ids[i], Partition: -1, Offset: -1}, failure) }()
		}
		if err == nil {
			entries[i], err = s[place].check(e)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRefused, err)
		}
		ids[i] = entries[i].ID
		if lock, needed := s[place].lock(entries[i].Key); needed {
			locks = append(locks, lock)
		}
	}

	if len(entries) == 1 && len(locks) == 1 && s[0].DB.WritesInWith {
		return ids, lockAndInsert(ctx, s[0].DB, tx, locks[0], entries[0])
	}
	slices.Sort(locks) // in one order across topics, so that two calls cannot deadlock
	if err := takeLocks(ctx, s[0].DB, tx, slices.Compact(locks)); err != nil {
		return nil, fmt.Errorf("locking a key of the outbox: %w", err)
	}
	return ids, insert(ctx, s[0].DB, tx, entries)
}

// check refuses now, while the caller can still roll back, what the relay could
// never send.
func (o Outbox) check(e event.Event) (entry, error) {
	e, err := e.Identified(o.Stamp)
	if err != nil {
		return entry{}, err
	}
	if !isText(e.ID) || slices.ContainsFunc(e.Headers, func(h event.Header) bool { return !isText(h.Key) }) {
		return entry{}, errors.New("its id and the names of its headers must be UTF-8 text")
	}
	if err := event.CheckSize(e.Record(o.Topic), o.MaxRecordBytes); err != nil {
		return entry{}, err
	}
	headers := make([]header, len(e.Headers))
	for i, h := range e.Headers {
		headers[i] = header{h.Key, h.Value}
	}
	encoded, err := json.Marshal(headers)
	e.Topic = o.Topic
	return entry{e, string(encoded)}, err
}

func (o Outbox) lock(key []byte) (lock uint32, needed bool) {
	name := []byte(o.Topic)
	switch {
	case o.DB.LockKeys == nil, o.Order == producer.Unordered, o.Order == producer.ByKey && key == nil:
		return 0, false
	case o.Order == producer.ByKey:
		name = append(name, key...)
	}
	return crc32.ChecksumIEEE(name) % (1 << 20), true
}

// lockAndInsert is takeLocks and insert in one statement. The count has no value until the
// lock is held, so the row is numbered only then.
func lockAndInsert(ctx context.Context, db *sqldb.DB, tx sqldb.Execer, lock uint32, e entry) error {
	_, err := db.Exec(ctx, tx, `WITH locked AS (`+db.LockKeys(`(?)`)+` RETURNING 1) `+
		insertInto+` SELECT `+sqldb.Placeholders(columns)+` FROM (SELECT count(*) FROM locked) waited`, e.appendTo([]any{int32(lock)})...)
	if err != nil {
		return fmt.Errorf("adding event %s to the outbox: %w", e.ID, err)
	}
	return nil
}

// takeLocks and insert rely on a database working through a list of values in order.
func takeLocks(ctx context.Context, db *sqldb.DB, tx sqldb.Execer, locks []uint32) error {
	for len(locks) > 0 {
		args := make([]any, commonCount(min(len(locks), statementRows)))
		for i := range args {
			args[i] = int32(locks[i])
		}
		if _, err := db.Exec(ctx, tx, db.LockKeys(values(len(args), 1)), args...); err != nil {
			return err
		}
		locks = locks[len(args):]
	}
	return nil
}

func insert(ctx context.Context, db *sqldb.DB, tx sqldb.Execer, entries []entry) error {
	limit := statementRows
	if db.OneWriter {
		limit = localStatementRows
	}
	for len(entries) > 0 {
		n := commonCount(fitting(entries[:min(len(entries), limit)]))
		args := make([]any, 0, n*columns)
		for _, e := range entries[:n] {
			args = e.appendTo(args)
		}
		_, err := db.Exec(ctx, tx, insertInto+` VALUES `+values(n, columns), args...)
		switch {
		case err != nil && n == 1:
			return fmt.Errorf("adding event %s to the outbox: %w", entries[0].ID, err)
		case err != nil:
			return fmt.Errorf("adding event %s and %d more to the outbox: %w", entries[0].ID, n-1, err)
		}
		entries = entries[n:]
	}
	return nil
}

// fitting returns how many of the first entries fit in a statement, and at least 1.
func fitting(entries []entry) int {
	size := 0
	for i, e := range entries {
		if size += len(e.ID) + 2*len(e.Key) + len(e.Value) + 2*len(e.headers); size > statementBytes {
			return max(i, 1)
		}
	}
	return len(entries)
}

// commonCount rounds a large count down to a power of two. Drivers keep a prepared
// statement for each text, and hundreds of lengths would crowd the handler's out.
func commonCount(n int) int {
	if n <= 8 {
		return n
	}
	return 1 << (bits.Len(uint(n)) - 1)
}

// values returns the placeholders of a VALUES list.
func values(rows, columns int) string {
	return strings.TrimSuffix(strings.Repeat("("+sqldb.Placeholders(columns)+"),", rows), ",")
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func textOrNull(b []byte) any {
	if b == nil || !isText(string(b)) {
		return nil
	}
	return string(b)
}

func bytesOrNull(b []byte) any {
	if b == nil {
		return nil // a driver may take a nil slice for empty bytes
	}
	return b
}
