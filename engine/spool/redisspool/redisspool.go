// Package redisspool keeps a spool in Redis.
package redisspool

import (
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

// Store is a spool.Store that all instances share, so that what a dead one spooled is
// still sent. Entries are numbered from the first ever, which lets an instance
// tell when its own have gone.
type Store struct {
	client   *redis.Client
	keys     []string
	maxBytes int64
	owner    string
	appends  int64 // names each append, so that the client's retry of one is harmless

	// What Oldest last returned.
	from, count int64
	last        []byte

	mu   sync.Mutex
	head int64 // entries removed, as last seen
	mine int64 // the head at which nothing that a send must follow is left
	// epoch changes with mine, so that an answer from before cannot lower it.
	epoch int64
}

// unknown is mine until Redis says how long its list is.
const unknown = math.MaxInt64

// All scripts take these KEYS: the list of waiting entries; a hash of the head
// and both lists' bytes; the list of entries set aside; the sender's lease; this
// instance's last append.
var (
	// ARGV: the append's name, the limit, the entries. It returns how many were
	// stored, and the number after the last.
	appendScript = redis.NewScript(`
local last = redis.call('HMGET', KEYS[5], 'name', 'stored')
local stored = 0
if last[1] == ARGV[1] then
	stored = tonumber(last[2])
else
	local bytes = redis.call('EXISTS', KEYS[1]) * (redis.call('HGET', KEYS[2], 'bytes') or 0)
	local limit = tonumber(ARGV[2])
	if redis.call('EXISTS', KEYS[3]) == 1 then limit = limit - (redis.call('HGET', KEYS[2], 'aside') or 0) end
	while stored + 3 <= #ARGV and bytes + #ARGV[stored + 3] <= limit do
		bytes = bytes + #ARGV[stored + 3]
		stored = stored + 1
	end
	if stored > 0 then
		redis.call('RPUSH', KEYS[1], unpack(ARGV, 3, stored + 2))
		redis.call('HSET', KEYS[2], 'bytes', string.format('%d', bytes))
		redis.call('HSET', KEYS[5], 'name', ARGV[1], 'stored', stored)
		redis.call('EXPIRE', KEYS[5], 600)
	end
end
return {stored, tonumber(redis.call('HGET', KEYS[2], 'head') or 0) + redis.call('LLEN', KEYS[1])}`)

	// ARGV: the owner. It returns the head, the length, and then entries unless
	// another instance is sending. Two senders would only repeat each other.
	oldestScript = redis.NewScript(`
local answer = {tonumber(redis.call('HGET', KEYS[2], 'head') or 0), redis.call('LLEN', KEYS[1])}
if answer[2] == 0 or (redis.call('GET', KEYS[4]) or ARGV[1]) ~= ARGV[1] then return answer end
redis.pcall('SET', KEYS[4], ARGV[1], 'PX', 5000) -- a full Redis must still drain
local bytes = 0
while #answer - 2 < math.min(answer[2], 1000) and bytes < 1048576 do
	answer[#answer + 1] = redis.call('LINDEX', KEYS[1], #answer - 2)
	bytes = bytes + #answer[#answer]
end
return answer`)

	// ARGV: the number of the first entry, the count, the last entry, and those to
	// set aside. It does nothing if another sender has moved the head, or Redis
	// has been emptied and other entries have taken those numbers.
	removeScript = redis.NewScript(`
local head = tonumber(redis.call('HGET', KEYS[2], 'head') or 0)
if head ~= tonumber(ARGV[1]) or redis.call('LINDEX', KEYS[1], ARGV[2] - 1) ~= ARGV[3] then return 0 end
redis.call('DEL', KEYS[4]) -- after a first write, a script may write to a full Redis
for i = 4, #ARGV do
	if redis.call('RPUSH', KEYS[3], ARGV[i]) == 1 then redis.call('HDEL', KEYS[2], 'aside') end
	redis.call('HINCRBY', KEYS[2], 'aside', #ARGV[i])
end
local change = 0
for _, entry in ipairs(redis.call('LRANGE', KEYS[1], 0, ARGV[2] - 1)) do change = change - #entry end
redis.call('LTRIM', KEYS[1], ARGV[2], -1)
redis.call('HINCRBY', KEYS[2], 'bytes', string.format('%d', change))
return redis.call('HINCRBY', KEYS[2], 'head', ARGV[2])`)

	// A list that someone has deleted counts as empty, whatever the hash says.
	depthScript = redis.NewScript(`
local sizes = redis.call('HMGET', KEYS[2], 'bytes', 'aside')
return {redis.call('EXISTS', KEYS[1]) * (sizes[1] or 0), redis.call('EXISTS', KEYS[3]) * (sizes[2] or 0)}`)
)

// New returns the spool of a topic. Close closes the client.
func New(client *redis.Client, topic string, maxBytes int64) *Store {
	prefix, owner := "kgen:1:spool:"+topic+":", rand.Text()
	return &Store{
		client: client, maxBytes: maxBytes, owner: owner, mine: unknown,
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
	answer, err := appendScript.Run(ctx, r.client, r.keys, args...).Int64Slice()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.epoch++
	if redis.HasErrorPrefix(err, "OOM") || redis.HasErrorPrefix(err, "MISCONF") {
		return 0, err // refused before its first write
	}
	if err != nil {
		r.mine = unknown
		return 0, fmt.Errorf("%w: %w", spool.ErrUnsure, err)
	}
	if answer[0] > 0 {
		r.mine = answer[1]
		r.head = min(r.head, r.mine-1) // in case Redis has been emptied
	}
	return int(answer[0]), nil
}

// Pending implements spool.Store. Other instances' later entries do not count: order
// is promised within a process.
func (r *Store) Pending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head < r.mine
}

// Depth implements spool.Store, for all instances together.
func (r *Store) Depth(ctx context.Context) spool.Depth {
	sizes, err := depthScript.Run(ctx, r.client, r.keys).Int64Slice()
	if err != nil {
		return spool.Depth{MaxBytes: r.maxBytes, Error: err.Error()}
	}
	return spool.Depth{WaitingBytes: sizes[0], SetAsideBytes: sizes[1], MaxBytes: r.maxBytes}
}

// Oldest implements spool.Store.
func (r *Store) Oldest(ctx context.Context) ([][]byte, error) {
	r.mu.Lock()
	epoch := r.epoch
	r.mu.Unlock()
	answer, err := oldestScript.Run(ctx, r.client, r.keys, r.owner).Slice()
	if err != nil {
		return nil, err
	}
	head, length := answer[0].(int64), answer[1].(int64)
	r.mu.Lock()
	var lost int64
	if epoch == r.epoch {
		if r.mine != unknown && r.head < r.mine {
			lost = r.mine - max(r.head, head+length)
		}
		r.head, r.mine = head, min(r.mine, head+length)
	}
	r.mu.Unlock()
	if lost > 0 {
		return nil, fmt.Errorf("%w: Redis has forgotten up to %d spooled events", spool.ErrLost, lost)
	}

	var entries [][]byte
	for _, entry := range answer[2:] {
		r.last = []byte(entry.(string))
		entries = append(entries, r.last)
	}
	r.from, r.count = head, int64(len(entries))
	return entries, nil
}

// Remove implements spool.Store.
func (r *Store) Remove(ctx context.Context, setAside [][]byte) error {
	args := []any{r.from, r.count, r.last}
	for _, entry := range setAside {
		args = append(args, entry)
	}
	return removeScript.Run(ctx, r.client, r.keys, args...).Err()
}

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
