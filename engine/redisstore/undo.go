package redisstore

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// undoable maps the commands that a batch may use to the function of luaUndo that saves
// what each will change. Redis has no rollback, and a batch that was applied in part could
// be neither finished nor split.
var undoable = map[string]string{
	"HINCRBY": "pairs", "HINCRBYFLOAT": "pairs", "HSET": "pairs", "HSETNX": "pairs", "HMSET": "pairs", "HDEL": "fields",
	"SET": "value", "SETNX": "value", "SETEX": "value", "INCR": "value", "INCRBY": "value", "INCRBYFLOAT": "value", "DECR": "value", "DECRBY": "value",
	"SADD": "members", "SREM": "members", "ZINCRBY": "score",
	"LPUSH": "head", "RPUSH": "tail",
	"EXPIRE": "expiry", "PEXPIRE": "expiry",
}

// luaUndo defines run, which runs a command of undoable, and undo, which reverses all that
// have run. If run fails, that command has changed nothing.
const luaUndo = `
local log, lives = {}, {}
local function later(...) log[#log + 1] = {...} end
local function field(key, name)
	local old = redis.call('HGET', key, name)
	if old then later('HSET', key, name, old) else later('HDEL', key, name) end
end
local save = {
	pairs = function(c) for i = 3, #c, 2 do field(c[2], c[i]) end end,
	fields = function(c) for i = 3, #c do field(c[2], c[i]) end end,
	value = function(c)
		local old = redis.call('GET', c[2])
		if old then later('SET', c[2], old) else later('DEL', c[2]) end
	end,
	members = function(c)
		for i = 3, #c do later(redis.call('SISMEMBER', c[2], c[i]) == 1 and 'SADD' or 'SREM', c[2], c[i]) end
	end,
	score = function(c)
		local old = redis.call('ZSCORE', c[2], c[4])
		if old then later('ZADD', c[2], old, c[4]) else later('ZREM', c[2], c[4]) end
	end,
	head = function(c) later('LTRIM', c[2], #c - 2, -1) end,
	tail = function(c) later('LTRIM', c[2], 0, 1 - #c) end,
	expiry = function(c) if tonumber(c[3]) <= 0 then error('it would delete its key') end end,
}
local kept = 0
local function run(kind, c)
	lives[c[2]] = lives[c[2]] or redis.call('PTTL', c[2])
	save[kind](c)
	redis.call(unpack(c))
	kept = #log
end
local function undo()
	for i = kept, 1, -1 do redis.call(unpack(log[i])) end
	for key, life in pairs(lives) do
		if life >= 0 then redis.call('PEXPIRE', key, math.max(life, 1)) elseif life == -1 then redis.call('PERSIST', key) end
	end
end
`

// appendUndoable appends each command to args after its kind and its length. It returns an
// error for one that cannot be undone.
func appendUndoable(args []any, commands [][]any) ([]any, error) {
	for _, command := range commands {
		name := fmt.Sprint(command[0])
		kind := undoable[strings.ToUpper(name)]
		if kind == "" {
			return nil, fmt.Errorf("%s could not be undone if a later command failed: in a batch, use only %s",
				name, strings.Join(slices.Sorted(maps.Keys(undoable)), ", "))
		}
		args = append(append(args, kind, len(command)), command...)
	}
	return args, nil
}
