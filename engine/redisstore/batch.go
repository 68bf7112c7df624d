package redisstore

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/dedupe"
)

// luaFences is luaFence for a batch, and leaves take to read the arguments after its own.
// fencesCall builds those. KEYS: positions, idKeys, the notes of partial effects. ARGV: a
// count and that many partitions with their owners and serials, a count and that many ids.
const luaFences = luaPosition + luaNow + `
local at = 0
local function take() at = at + 1 return ARGV[at] end
for _ = 1, tonumber(take()) do
	local owner, serial = position(KEYS[1], take())
	if owner ~= take() or serial < tonumber(take()) then return {'fenced', ''} end
end
for _ = 1, tonumber(take()) do
	if not redis.call('ZSCORE', KEYS[2], take()) then return {'fenced', ''} end
end
`

func (s *Store) fencesCall(fences dedupe.Fences) (keys []string, args []any) {
	args = []any{len(fences.Partitions)}
	for partition, fence := range fences.Partitions {
		args = append(args, partition, fence.Owner, fence.Serial)
	}
	args = append(args, len(fences.After))
	for _, id := range fences.After {
		args = append(args, id[:])
	}
	return append(append([]string{s.positionsKey(fences.Topic)}, s.idKeys()...), s.key("partial")), args
}

var (
	fencesScript = redis.NewScript(luaFences + `return {'done', ''}`)

	// batchScript is guarded for a batch. After the fences, ARGV has a count and that many
	// ids, each with its entry and the fields of its two notes. Then come the commands, as
	// appendUndoable leaves them. Only if even undo fails is the batch noted as partial.
	batchScript = redis.NewScript(luaFences + luaUndo + `
local items, anyNotes = {}, redis.call('EXISTS', KEYS[4]) == 1
for n = 1, tonumber(take()) do
	local item = {}
	for i = 1, 4 do item[i] = take() end
	if redis.call('ZSCORE', KEYS[2], item[1]) then return {'overtaken', ''} end
	if anyNotes and (redis.call('HGET', KEYS[4], item[3]) or redis.call('HGET', KEYS[4], item[4])) then return {'blocked', tostring(n - 1)} end
	items[n] = item
end
for _, item in ipairs(items) do
	redis.call('ZADD', KEYS[2], now, item[1])
	redis.call('HSET', KEYS[3], item[1], item[2])
end
while at < #ARGV do
	local kind, command = take(), {}
	for i = 1, tonumber(take()) do command[i] = take() end
	local ok, reply = pcall(run, kind, command)
	if not ok then
		local note, undone = command[1] .. ': ' .. tostring(type(reply) == 'table' and reply.err or reply), pcall(undo)
		for _, item in ipairs(items) do
			redis.call('ZREM', KEYS[2], item[1])
			redis.call('HDEL', KEYS[3], item[1])
			if not undone then redis.call('HSET', KEYS[4], item[3], note, item[4], note) end
		end
		return {'failed', note}
	end
end
return {'done', ''}`)

	// KEYS: idKeys. ARGV: the ids. It returns those that are stored, each with its entry.
	findAllScript = redis.NewScript(`
local found = {}
for _, id in ipairs(ARGV) do
	if redis.call('ZSCORE', KEYS[1], id) then
		found[#found + 1] = id
		found[#found + 1] = redis.call('HGET', KEYS[2], id) or ''
	end
end
return found`)
)

// FindAll implements dedupe.BatchFinder.
func (s *Store) FindAll(ctx context.Context, ids []dedupe.Hash) (map[dedupe.Hash]dedupe.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
	defer cancel()
	args := make([]any, len(ids))
	for i := range ids {
		args[i] = ids[i][:]
	}
	answer, err := findAllScript.Run(ctx, s.Client, s.idKeys(), args...).StringSlice()
	found := make(map[dedupe.Hash]dedupe.Stored)
	for i := 0; i < len(answer); i += 2 {
		found[dedupe.Hash([]byte(answer[i]))] = storedAs(answer[i+1])
	}
	return found, err
}

// OnceEach is Once for a batch. One script stores the ids of the records that are new,
// which are the batch's pending records by then, and runs all of effect's commands or none.
func (s *Store) OnceEach(ctx context.Context, batch *consumer.Batch, effect Effect) error {
	err := s.Rules.OnceEach(ctx, s, s.Ledger, batch, func(items []dedupe.Item) error { return s.applyAll(ctx, batch, items, effect) })
	cause, irreversible := errors.AsType[irreversibleError](err)
	if !irreversible {
		return err
	}
	s.warnIrreversible.Do(func() { s.Log.Warn("the records of a batch run one at a time, which is slow", "error", cause) })
	batch.SetAllAside()
	return nil
}

// An irreversibleError says that a batch has a command that cannot be undone.
type irreversibleError struct{ error }

func (s *Store) applyAll(ctx context.Context, batch *consumer.Batch, items []dedupe.Item, effect Effect) error {
	commands, fences := &Commands{Reader: s.Client}, dedupe.FencesOf(items)
	keys, args := s.fencesCall(fences)
	if err := effect(ctx, commands); err != nil {
		return s.classify(ctx, fencesScript, keys, args, fences.Failed, err)
	}
	if err := commands.check(); err != nil {
		return err
	}
	args = append(args, len(items))
	for _, item := range items {
		eventNote, keyNote := s.notes(item.Attempt, hex.EncodeToString(item.ID[:]))
		args = append(args, item.ID[:], pack(item.Entry), eventNote, keyNote)
	}
	args, err := appendUndoable(args, commands.Queued)
	if err != nil {
		return irreversibleError{err}
	}

	// If the answer is lost, the next attempt finds the entries.
	answer, err := batchScript.Run(ctx, s.Client, keys, args...).StringSlice()
	if err != nil {
		return consumer.Outage(fmt.Errorf("running the commands: %w", err))
	}
	switch answer[0] {
	case "overtaken":
		return dedupe.ErrOvertaken
	case "fenced":
		return fences.Failed()
	case "failed":
		return errors.New(answer[1])
	case "blocked":
		if i, err := strconv.Atoi(answer[1]); err == nil {
			batch.Blame(items[i].Attempt)
		}
		return errors.New("an event of this key was applied only in part")
	}
	if len(commands.Queued) > 0 {
		s.verdicts.Accept()
	}
	return nil
}
