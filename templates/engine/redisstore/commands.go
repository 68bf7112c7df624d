package redisstore

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/templates/engine/consumer"
	"github.com/kgen/kgen/templates/engine/dedupe"
)

// Commands collects what a handler wants done. Nothing is sent until it has
// returned nil; then one script runs them all together with the guard.
type Commands struct {
	// Reader is for looking at Redis beforehand. What it reads is not locked,
	// and what it writes is not guarded.
	Reader redis.Cmdable
	// Queued are the commands so far.
	Queued [][]any
}

// Queue adds a command, such as Queue("HINCRBY", "balances", account, amount).
func (c *Commands) Queue(name string, args ...any) {
	c.Queued = append(c.Queued, append([]any{name}, args...))
}

// Effect is the work that a record stands for.
type Effect func(context.Context, *Commands) error

// maxArguments of one command are what a script can pass on.
const maxArguments = 4000

// guarded returns a script that runs commands between the parts of a guard,
// which may use KEYS from 2 on, and ARGV[3] and ARGV[4].
//
// The guard's mark is written first, so that a server that cannot take writes
// refuses before any effect. Redis has no rollback: if a command fails after
// another has run, the event and its key are noted as partial instead.
//
// KEYS[1] is the hash of those notes, and ARGV[1] and ARGV[2] are their fields.
// From ARGV[5] on come the commands, each after its length.
func guarded(check, mark, unmark, tidy string) *redis.Script {
	return redis.NewScript(check + `
local note = redis.call('HGET', KEYS[1], ARGV[1]) or redis.call('HGET', KEYS[1], ARGV[2])
if note then return {'partial', note} end
` + mark + `
local i = 5
while i <= #ARGV do
	local length = tonumber(ARGV[i])
	local ok, reply = pcall(redis.call, unpack(ARGV, i + 1, i + length))
	if not ok then
		` + unmark + `
		note = ARGV[i + 1] .. ': ' .. tostring(type(reply) == 'table' and reply.err or reply)
		if i == 5 then return {'failed', note} end
		redis.call('HSET', KEYS[1], ARGV[1], note, ARGV[2], note)
		return {'partial', note}
	end
	i = i + length + 1
end
` + tidy + `
return {'done', ''}`)
}

// apply runs effect, and then its commands in a script that guarded made. event
// names the event in a note, and args are the guard's two.
func (s *Store) apply(ctx context.Context, a *consumer.Attempt, effect Effect, script *redis.Script, event string, keys []string, args ...any) error {
	commands := &Commands{Reader: s.Client}
	if err := effect(ctx, commands); err != nil {
		if ctx.Err() == nil && s.Client.Ping(ctx).Err() != nil {
			return consumer.Outage(err) // it will have been reading
		}
		return err
	}
	eventNote, keyNote := "event:"+event, "event:"+event
	if key := a.Record.Key; key != nil {
		keyNote = fmt.Sprintf("key:%x", dedupe.HashOf(s.group, key))
	}
	args = append([]any{eventNote, keyNote}, args...)
	for _, command := range commands.Queued {
		if len(command) == 0 || len(command) > maxArguments {
			return consumer.Permanent(fmt.Errorf("a command has %d words, and must have 1 to %d", len(command), maxArguments))
		}
		if i := slices.IndexFunc(command, unsendable); i >= 0 {
			return consumer.Permanent(fmt.Errorf("%v: Redis takes no argument of type %T", command[0], command[i]))
		}
		args = append(append(args, len(command)), command...)
	}

	// If the answer is lost, the next attempt finds the mark.
	answer, err := script.Run(ctx, s.Client, append([]string{s.key("partial")}, keys...), args...).StringSlice()
	switch {
	case err != nil:
		return consumer.Outage(fmt.Errorf("running the commands: %w", err))
	case answer[0] == "failed":
		return errors.New(answer[1])
	case answer[0] == "partial":
		err := fmt.Errorf("an event of this key was applied only in part (%s): undo that part, then run HDEL %q %s %s",
			answer[1], s.key("partial"), eventNote, keyNote)
		s.log.Error("key is blocked by a partial effect", consumer.Describe(a.Record), "error", err)
		return consumer.Outage(err)
	}
	return nil
}

// unsendable finds now what the client would refuse later, when that could not
// be told from an outage.
func unsendable(arg any) bool {
	switch arg.(type) {
	case nil, string, []byte, bool, float32, float64, time.Duration, encoding.BinaryMarshaler,
		int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		return false
	}
	return true
}
