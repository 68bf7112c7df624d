// Package redisspool keeps a spool in Redis.
package redisspool

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/spool"
)

// Store is a spool.Store that all instances share, so that what a dead one spooled
// is still sent.
//
// The entries are one list. Redis also holds two counts: head, of the entries that
// were removed from the front of the list, and gaps, of those that were removed
// behind kept ones. So an entry is gone at the latest when head reaches the sum of
// head and the list's length just after it was appended.
//
// Bytes that Redis counts for a list that does not exist are lost. That shows a
// deletion even to a process that has never seen the list.
type Store struct {
	client   *redis.Client
	keys     []string
	maxBytes int64
	owner    string
	appends  int64 // names each append, so that the client's retry of one is harmless

	cursor cursor
	page   [][]byte // what Read last returned

	mu         sync.Mutex
	head, gaps int64 // as last seen
	drainedAt  int64 // once head reaches this, nothing is left that a send must follow
	// epoch changes with each append, so that an older answer cannot lower drainedAt.
	epoch int64
	// total is how many entries were ever appended, by the last Read. If Redis has
	// forgotten some, new ones take their places, which may be before the cursor.
	total     int64
	forgotten bool // so the next Read starts from the front
}

// A cursor is where the next page begins. Other instances may remove entries on
// either side of it, so Read moves it back by as many as have gone since: it may
// then return kept entries again, but cannot miss any.
type cursor struct {
	index   int64 // in the list
	removed int64 // head plus gaps, when index was right
	// first is the SHA-1 of the list's first entry. If that changes, Read starts
	// from the front: Redis may have been emptied and filled again.
	first string
}

// unknown is drainedAt until Redis says how long its list is.
const unknown = math.MaxInt64

// All scripts take these KEYS: the list of waiting entries; a hash of head, gaps,
// both lists' bytes and any lost ones; the list of entries set aside; the sender's lease; this
// instance's last append.
var (
	// ARGV: the append's name, the limit, the entries. It returns how many were
	// stored, head plus the length, and gaps.
	appendScript = redis.NewScript(`
local last = redis.call('HMGET', KEYS[5], 'name', 'stored')
local stored = 0
if last[1] == ARGV[1] then
	stored = tonumber(last[2])
else
	local counted = redis.call('HGET', KEYS[2], 'bytes') or '0'
	local bytes = redis.call('EXISTS', KEYS[1]) * counted
	local limit = tonumber(ARGV[2])
	if redis.call('EXISTS', KEYS[3]) == 1 then limit = limit - (redis.call('HGET', KEYS[2], 'aside') or 0) end
	while stored + 3 <= #ARGV and bytes + #ARGV[stored + 3] <= limit do
		bytes = bytes + #ARGV[stored + 3]
		stored = stored + 1
	end
	if stored > 0 then
		if redis.call('RPUSH', KEYS[1], unpack(ARGV, 3, stored + 2)) == stored and tonumber(counted) > 0 then
			redis.call('HINCRBY', KEYS[2], 'lost', counted)
		end
		redis.call('HSET', KEYS[2], 'bytes', string.format('%d', bytes))
		redis.call('HSET', KEYS[5], 'name', ARGV[1], 'stored', stored)
		redis.call('EXPIRE', KEYS[5], 600)
	end
end
return {stored, tonumber(redis.call('HGET', KEYS[2], 'head') or 0) + redis.call('LLEN', KEYS[1]),
	tonumber(redis.call('HGET', KEYS[2], 'gaps') or 0)}`)

	// ARGV: the owner, and the cursor's fields. It returns head, gaps, the length,
	// the page's index, the lost bytes, which it then forgets, and the page's entries
	// unless another instance is sending. Two senders would only repeat each other.
	readScript = redis.NewScript(`
local state = redis.call('HMGET', KEYS[2], 'head', 'gaps', 'lost', 'bytes')
local head, gaps, length = tonumber(state[1] or 0), tonumber(state[2] or 0), redis.call('LLEN', KEYS[1])
local gone = head + gaps - ARGV[3]
local from = math.max(0, ARGV[2] - gone)
if gone < 0 or from > length or from > 0 and redis.sha1hex(redis.call('LINDEX', KEYS[1], 0)) ~= ARGV[4] then from = 0 end
local lost = (state[3] or 0) + (length == 0 and state[4] or 0)
local answer = {head, gaps, length, from, lost}
if lost > 0 then
	redis.call('HDEL', KEYS[2], 'lost')
	if length == 0 then redis.call('HDEL', KEYS[2], 'bytes') end
	return answer
end
if from == length or (redis.call('GET', KEYS[4]) or ARGV[1]) ~= ARGV[1] then return answer end
redis.pcall('SET', KEYS[4], ARGV[1], 'PX', 5000) -- a full Redis must still drain
local bytes = 0
for at = from, math.min(length, from + 1000) - 1, 10 do
	for _, entry in ipairs(redis.call('LRANGE', KEYS[1], at, at + 9)) do
		answer[#answer + 1] = entry
		bytes = bytes + #entry
		if bytes >= 1048576 then return answer end
	end
end
return answer`)

	// ARGV: the cursor's index and removed, the page's last entry, a character for
	// each of its entries ('-' to remove, 'k' to keep), the bytes to remove, and the
	// entries to set aside. It returns the cursor's new first. It does nothing, and
	// returns nil, if another sender has removed entries since the page was read,
	// or Redis has been emptied and other entries have taken their places.
	removeScript = redis.NewScript(`
local state = redis.call('HMGET', KEYS[2], 'head', 'gaps')
local from, plan = tonumber(ARGV[1]), ARGV[4]
if (state[1] or 0) + (state[2] or 0) ~= tonumber(ARGV[2]) or redis.call('LINDEX', KEYS[1], from + #plan - 1) ~= ARGV[3] then return false end
redis.call('DEL', KEYS[4]) -- after a first write, a script may write to a full Redis
for i = 6, #ARGV do
	if redis.call('RPUSH', KEYS[3], ARGV[i]) == 1 then redis.call('HDEL', KEYS[2], 'aside') end
	redis.call('HINCRBY', KEYS[2], 'aside', #ARGV[i])
end
if from == 0 and not string.find(plan, 'k') then
	redis.call('LTRIM', KEYS[1], #plan, -1)
	redis.call('HINCRBY', KEYS[2], 'head', #plan)
else
	local count = 0
	for i = 1, #plan do
		if string.sub(plan, i, i) == '-' then
			redis.call('LSET', KEYS[1], from + i - 1, 'kgen:removed') -- a list removes only by value
			count = count + 1
		end
	end
	if count > 0 then
		local nearerTheEnd = 2 * from > redis.call('LLEN', KEYS[1])
		redis.call('LREM', KEYS[1], nearerTheEnd and -count or count, 'kgen:removed')
		redis.call('HINCRBY', KEYS[2], 'gaps', count)
	end
end
if ARGV[5] ~= '0' then redis.call('HINCRBY', KEYS[2], 'bytes', '-' .. ARGV[5]) end
return redis.sha1hex(redis.call('LINDEX', KEYS[1], 0) or '')`)

	// A list that someone has deleted counts as empty, whatever the hash says.
	depthScript = redis.NewScript(`
local sizes = redis.call('HMGET', KEYS[2], 'bytes', 'aside')
return {redis.call('EXISTS', KEYS[1]) * (sizes[1] or 0), redis.call('EXISTS', KEYS[3]) * (sizes[2] or 0)}`)
)

// New returns the spool of a topic. Close closes the client.
func New(client *redis.Client, topic string, maxBytes int64) *Store {
	prefix, owner := "kgen:1:spool:"+topic+":", rand.Text()
	return &Store{
		client: client, maxBytes: maxBytes, owner: owner, drainedAt: unknown,
		keys: []string{prefix + "waiting", prefix + "state", prefix + "set-aside", prefix + "sender", prefix + "append:" + owner},
	}
}

// Append implements spool.Store.
func (r *Store) Append(ctx context.Context, entries [][]byte) (int, error) {
	r.appends++
	args, size := []any{r.appends, r.maxBytes}, 0
	for _, entry := range entries[:min(len(entries), 2000)] { // what a script can pass on
		if size >= 1<<20 {
			break
		}
		args, size = append(args, entry), size+len(entry)
	}
	r.mu.Lock()
	total := r.total
	r.mu.Unlock()
	answer, err := appendScript.Run(ctx, r.client, r.keys, args...).Int64Slice()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.epoch++
	if redis.HasErrorPrefix(err, "OOM") || redis.HasErrorPrefix(err, "MISCONF") {
		return 0, err // refused before its first write
	}
	if err != nil {
		r.drainedAt, r.forgotten = unknown, true // it may have restarted
		return 0, fmt.Errorf("%w: %w", spool.ErrUnsure, err)
	}
	if answer[0] > 0 {
		r.drainedAt, r.gaps = answer[1], answer[2]
		r.forgotten = r.forgotten || answer[1]+answer[2]-answer[0] < total
		r.head = min(r.head, r.drainedAt-1) // in case Redis has been emptied
	}
	return int(answer[0]), nil
}

// Pending implements spool.Store. Other instances' later entries do not count: order
// is promised within a process.
func (r *Store) Pending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head < r.drainedAt
}

// Depth implements spool.Store, for all instances together.
func (r *Store) Depth(ctx context.Context) spool.Depth {
	sizes, err := depthScript.Run(ctx, r.client, r.keys).Int64Slice()
	if err != nil {
		return spool.Depth{MaxBytes: r.maxBytes, Error: err.Error()}
	}
	return spool.Depth{WaitingBytes: sizes[0], SetAsideBytes: sizes[1], MaxBytes: r.maxBytes}
}

// Read implements spool.Store.
func (r *Store) Read(ctx context.Context) (spool.Page, error) {
	r.mu.Lock()
	epoch := r.epoch
	if r.forgotten {
		r.cursor, r.forgotten = cursor{}, false
	}
	r.mu.Unlock()
	answer, err := readScript.Run(ctx, r.client, r.keys, r.owner, r.cursor.index, r.cursor.removed, r.cursor.first).Slice()
	if err != nil {
		return spool.Page{}, err
	}
	head, gaps, length := answer[0].(int64), answer[1].(int64), answer[2].(int64)
	r.cursor.index, r.cursor.removed = answer[3].(int64), head+gaps
	if lost := r.observe(epoch, head, gaps, length); lost > 0 {
		return spool.Page{}, fmt.Errorf("%w: Redis has forgotten up to %d spooled events", spool.ErrLost, lost)
	}
	if lost := answer[4].(int64); lost > 0 {
		return spool.Page{}, fmt.Errorf("%w: the Redis list %s was deleted with %d bytes of events in it", spool.ErrLost, r.keys[0], lost)
	}
	r.page = nil
	for _, entry := range answer[5:] {
		r.page = append(r.page, []byte(entry.(string)))
	}
	return spool.Page{Entries: r.page, Last: r.cursor.index+int64(len(r.page)) == length}, nil
}

// observe takes the state of the list, as asked for in an epoch. It returns how
// many entries have gone from it that no instance removed.
func (r *Store) observe(epoch, head, gaps, length int64) (lost int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.total = head + gaps + length
	if epoch != r.epoch {
		return 0
	}
	if r.drainedAt != unknown && r.head < r.drainedAt {
		lost = r.drainedAt - max(r.head, head+length+max(0, gaps-r.gaps))
	}
	r.head, r.gaps, r.drainedAt = head, gaps, min(r.drainedAt, head+length)
	return lost
}

// Remove implements spool.Store.
func (r *Store) Remove(ctx context.Context, keep []int, setAside [][]byte) error {
	if len(r.page) == 0 {
		return nil
	}
	plan, size := bytes.Repeat([]byte{'-'}, len(r.page)), 0
	for _, i := range keep {
		plan[i] = 'k'
	}
	for i, entry := range r.page {
		if plan[i] == '-' {
			size += len(entry)
		}
	}
	args := []any{r.cursor.index, r.cursor.removed, r.page[len(r.page)-1], plan, size}
	for _, entry := range setAside {
		args = append(args, entry)
	}
	first, err := removeScript.Run(ctx, r.client, r.keys, args...).Text()
	if errors.Is(err, redis.Nil) {
		return spool.ErrChanged
	}
	if err != nil {
		return err
	}
	r.cursor = cursor{r.cursor.index + int64(len(keep)), r.cursor.removed + int64(len(r.page)-len(keep)), first}
	r.page = nil
	return nil
}

// Rewind implements spool.Store.
func (r *Store) Rewind() { r.cursor = cursor{} }

// Close implements spool.Store.
func (r *Store) Close() error { return r.client.Close() }

// List writes a JSON line for each entry. While entries are being sent, it may
// pass over some that still wait.
func (r *Store) List(ctx context.Context, out io.Writer) error {
	return errors.Join(r.list(ctx, out, spool.Waiting, r.keys[0]), r.list(ctx, out, spool.SetAside, r.keys[2]))
}

func (r *Store) list(ctx context.Context, out io.Writer, state spool.State, key string) error {
	const page = 100
	for from := int64(0); ; from += page {
		var entries [][]byte
		if err := r.client.LRange(ctx, key, from, from+page-1).ScanSlice(&entries); err != nil || len(entries) == 0 {
			return err
		}
		if err := spool.List(out, state, entries); err != nil {
			return err
		}
	}
}
