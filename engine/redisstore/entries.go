package redisstore

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/redis/go-redis/v9"

	"github.com/kgen/kgen/engine/dedupe"
)

// idKeys returns two Redis keys: the sorted set of handled ids, scored by when they
// were handled, and the hash from each id to its entry. An id that was stored in format
// 1 has no entry.
func (s *Store) idKeys() []string { return []string{s.key("handled"), s.key2("entries")} }

// A place says where an entry's record was read. It is the start of the entry's value,
// in big-endian order, and the digest follows it.
type place struct {
	Topic     uint32 // a checksum of its name
	Partition int32
	Offset    int64
}

func topicSum(topic string) uint32 { return crc32.ChecksumIEEE([]byte(topic)) }

func pack(e dedupe.Entry) []byte {
	b := binary.BigEndian.AppendUint32(make([]byte, 0, 16+len(e.Digest)), topicSum(e.Read.Topic))
	b = binary.BigEndian.AppendUint32(b, uint32(e.Read.Partition))
	return append(binary.BigEndian.AppendUint64(b, uint64(e.Read.Offset)), e.Digest...)
}

func unpack(value string) (at place, digest []byte, ok bool) {
	n, err := binary.Decode([]byte(value), binary.BigEndian, &at)
	return at, []byte(value[n:]), err == nil
}

// KEYS: idKeys. ARGV: the id, or the ids.
var (
	findScript = redis.NewScript(`
if not redis.call('ZSCORE', KEYS[1], ARGV[1]) then return false end
return redis.call('HGET', KEYS[2], ARGV[1]) or ''`)
	countScript = redis.NewScript(`
local found = 0
for _, id in ipairs(ARGV) do
	if redis.call('ZSCORE', KEYS[1], id) then found = found + 1 end
end
return found`)
)

// Find implements dedupe.Finder.
func (s *Store) Find(ctx context.Context, id dedupe.Hash) (*dedupe.Stored, error) {
	// Most ids are new, and a plain command costs Redis less than a script.
	err := s.pipeliner.do(ctx, "zscore", s.key("handled"), string(id[:])).Err()
	var value string
	if err == nil {
		value, err = s.pipeliner.run(ctx, findScript, s.idKeys(), id[:]).Text()
	}
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return new(storedAs(value)), err
}

// storedAs returns what is known of a stored id from its entry, which may be empty.
func storedAs(value string) dedupe.Stored {
	if at, digest, ok := unpack(value); ok {
		return dedupe.Stored{Digest: digest, Partition: at.Partition, Offset: at.Offset}
	}
	return dedupe.Stored{Partition: -1}
}

// CountIDs implements dedupe.LedgerStore.
func (s *Store) CountIDs(ctx context.Context, ids []dedupe.Hash) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, dedupe.StoreTimeout)
	defer cancel()
	args := make([]any, len(ids))
	for i := range ids {
		args[i] = ids[i][:]
	}
	return countScript.Run(ctx, s.Client, s.idKeys(), args...).Int()
}
