package redisstore

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// Commands collects the Redis commands that a handler wants to run. Nothing is sent
// until the handler has returned nil. One script then checks that the event is new, and
// runs them all.
type Commands struct {
	// Reader lets the handler read from Redis before its commands run. What it reads is
	// not locked, and anything written through it may be written more than once.
	Reader redis.Cmdable
	// Queued are the commands so far.
	Queued [][]any
}

// Queue adds a command, such as Queue("HINCRBY", "balances", account, amount).
func (c *Commands) Queue(name string, args ...any) {
	c.Queued = append(c.Queued, append([]any{name}, args...))
}

// Effect is the handler's work for one record, queued as commands.
type Effect func(context.Context, *Commands) error

// maxArguments is the most arguments that the script passes on to one command.
const maxArguments = 4000

// luaFence begins each script that stores an entry, and checks the fence. fencedCall
// builds its arguments. KEYS: positions, then idKeys. ARGV: the id, its entry, the
// partition, and the three parts of a dedupe.Fence.
const luaFence = luaPosition + luaNow + `
local owner, serial = position(KEYS[1], ARGV[3])
if owner ~= ARGV[4] or serial < tonumber(ARGV[5]) or (ARGV[6] ~= '' and not redis.call('ZSCORE', KEYS[2], ARGV[6])) then
	return {'fenced', ''}
end
local function store()
	redis.call('ZADD', KEYS[2], now, ARGV[1])
	redis.call('HSET', KEYS[3], ARGV[1], ARGV[2])
end
`

func (s *Store) fencedCall(entry dedupe.Entry, fence dedupe.Fence) (keys []string, args []any) {
	keys = append([]string{s.positionsKey(entry.Read.Topic)}, s.idKeys()...)
	return keys, []any{entry.ID[:], pack(entry), entry.Read.Partition, fence.Owner, fence.Serial, fence.After}
}

// guarded returns a script that runs a handler's commands once. It is built around four
// pieces of Lua: check returns "overtaken" if another attempt got there first, mark
// records the event, unmark undoes mark if a command fails, and tidy runs after the
// last command. They may use KEYS from 5 on, and ARGV[9] and ARGV[10].
//
// The entry is written first, so that a server that cannot take writes refuses
// before any effect. Redis has no rollback: if a command fails after another has
// run, the event and its key are noted as partial instead.
//
// KEYS[4] is the hash of those notes, and ARGV[7] and ARGV[8] are their fields.
// From ARGV[11] on come the commands, each after its length.
func guarded(check, mark, unmark, tidy string) *redis.Script {
	return redis.NewScript(luaFence + check + `
local note = redis.call('HGET', KEYS[4], ARGV[7]) or redis.call('HGET', KEYS[4], ARGV[8])
if note then return {'partial', note} end
store()
` + mark + `
local i = 11
while i <= #ARGV do
	local length = tonumber(ARGV[i])
	local ok, reply = pcall(redis.call, unpack(ARGV, i + 1, i + length))
	if not ok then
		redis.call('ZREM', KEYS[2], ARGV[1])
		redis.call('HDEL', KEYS[3], ARGV[1])
		` + unmark + `
		note = ARGV[i + 1] .. ': ' .. tostring(type(reply) == 'table' and reply.err or reply)
		if i == 11 then return {'failed', note} end
		redis.call('HSET', KEYS[4], ARGV[7], note, ARGV[8], note)
		return {'partial', note}
	end
	i = i + length + 1
end
` + tidy + `
return {'done', ''}`)
}

// A guard is a script that guarded made, with the keys and arguments that its pieces
// use.
type guard struct {
	script *redis.Script
	event  string // names the event in a note
	keys   []string
	args   [2]any
}

// apply runs effect, and then its commands under a guard. It reports false if
// another attempt got there first.
func (s *Store) apply(ctx context.Context, a *consumer.Attempt, entry dedupe.Entry, effect Effect, g guard) (applied bool, err error) {
	commands := &Commands{Reader: s.Client}
	// Take the fence before the handler runs, so that it also covers what the handler
	// reads.
	fence := s.Ledger.Fence(a)
	keys, args := s.fencedCall(entry, fence)
	if err := effect(ctx, commands); err != nil {
		return false, s.classify(ctx, fenceScript, keys, args, fence.Failed, err)
	}
	if err := commands.check(); err != nil {
		return false, err
	}
	eventNote, keyNote := s.notes(a, g.event)
	keys, args = append(append(keys, s.key("partial")), g.keys...), append(args, eventNote, keyNote, g.args[0], g.args[1])
	for _, command := range commands.Queued {
		args = append(append(args, len(command)), command...)
	}

	// If the answer is lost, the next attempt finds the entry.
	answer, err := s.pipeliner.run(ctx, g.script, keys, args...).StringSlice()
	if err != nil {
		return false, consumer.Outage(fmt.Errorf("running the commands: %w", err))
	}
	switch answer[0] {
	case "overtaken":
		return false, nil
	case "fenced":
		return false, fence.Failed()
	case "failed":
		if badData.MatchString(answer[1]) {
			return false, s.verdicts.Refuse(a, errors.New(answer[1]))
		}
		return false, errors.New(answer[1])
	case "partial":
		// No quotes: the log's JSON would escape them, and the copied command would delete nothing.
		err := fmt.Errorf("an event of this key was applied only in part (%s): undo that part, then run HDEL %s %s %s",
			answer[1], s.key("partial"), eventNote, keyNote)
		s.Log.Error("key is blocked by a partial effect", consumer.Describe(a.Record), "error", err)
		return false, consumer.Outage(err)
	}
	if len(commands.Queued) > 0 {
		s.verdicts.Accept()
	}
	fence.Passed(entry)
	return true, nil
}

// notes returns the fields under which an event, and its key, would be noted as partial.
func (s *Store) notes(a *consumer.Attempt, event string) (eventNote, keyNote string) {
	if key := a.Key(); len(key) > 0 {
		return "event:" + event, fmt.Sprintf("key:%x", s.Hash(key))
	}
	return "event:" + event, "event:" + event
}

// check returns a permanent error if a command cannot be sent.
func (c *Commands) check() error {
	for _, command := range c.Queued {
		if len(command) == 0 || len(command) > maxArguments {
			return consumer.Permanent(fmt.Errorf("a command has %d arguments, counting its name, and must have 1 to %d", len(command), maxArguments))
		}
		if i := slices.IndexFunc(command, unsendable); i >= 0 {
			return consumer.Permanent(fmt.Errorf("%v: Redis takes no argument of type %T", command[0], command[i]))
		}
	}
	return nil
}

// badData matches the errors with which Redis refuses a command's key or values.
var badData = regexp.MustCompile(`WRONGTYPE|not an integer|not a (valid )?float|overflow|NaN|exceeds maximum`)

var fenceScript = redis.NewScript(luaFence + `return {'done', ''}`)

// classify turns a handler's error into an outage if what the handler read may have
// caused it: Redis is down, or has lost earlier events.
func (s *Store) classify(ctx context.Context, fence *redis.Script, keys []string, args []any, fenced func() error, handlerErr error) error {
	switch answer, err := fence.Run(ctx, s.Client, keys, args...).StringSlice(); {
	case ctx.Err() != nil:
	case err != nil:
		return consumer.Outage(handlerErr)
	case answer[0] == "fenced":
		return fenced()
	}
	return handlerErr
}

// unsendable reports whether the Redis client cannot encode an argument. The client's
// own error would come later, and could not be told from an outage.
func unsendable(arg any) bool {
	switch arg.(type) {
	case nil, string, []byte, bool, float32, float64, time.Duration, encoding.BinaryMarshaler,
		int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		return false
	}
	return true
}
