package event

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// OriginHeader says which input a processor made an output from. A handler that
// runs again may put a new timestamp in its output: this header tells such a
// repeat from another event under the same id.
const OriginHeader = "kgen_origin"

// Digest tells a resend of an event from another event with the same id. Its
// first half covers the topic, key, type and value. Its second half covers the
// topic, key and OriginHeader, and is zero without that header.
type Digest [2 * halfDigest]byte

const halfDigest = 8

// typeHeaders are where well-known producers put an event's type. Other headers,
// such as a trace's, differ from one send to the next.
var typeHeaders = [...]string{"type", "ce_type", "eventType", "__TypeId__"}

// DigestOf returns a record's digest.
func DigestOf(r *kgo.Record) (d Digest) {
	*(*[halfDigest]byte)(d[:]) = hashContent(r)
	*(*[halfDigest]byte)(d[halfDigest:]) = hashOrigin(r)
	return d
}

func hashContent(r *kgo.Record) [halfDigest]byte {
	headers := Headers(r.Headers)
	parts := [3 + len(typeHeaders)][]byte{[]byte(r.Topic), r.Key, r.Value}
	for i, name := range typeHeaders {
		parts[3+i] = headers.Get(name)
	}
	return hashParts(parts[:]...)
}

func hashOrigin(r *kgo.Record) (sum [halfDigest]byte) {
	if origin := originOf(r); origin != nil {
		sum = hashParts([]byte(r.Topic), r.Key, origin)
	}
	return sum
}

// SameEvent reports whether two records with one id are the same event.
func (d Digest) SameEvent(other Digest) bool {
	return bytes.Equal(d[:halfDigest], other[:halfDigest]) || d.hasOrigin() && bytes.Equal(d[halfDigest:], other[halfDigest:])
}

func (d Digest) hasOrigin() bool { return [halfDigest]byte(d[halfDigest:]) != [halfDigest]byte{} }

// appendStableContent appends bytes that every repeat of an event shares: one half of its
// digest, and its type. typeHeader is the header that holds that type, if any.
func appendStableContent(content []byte, r *kgo.Record, typeHeader string) []byte {
	half := hashOrigin(r)
	if half == [halfDigest]byte{} {
		half = hashContent(r)
	}
	content = append(content, half[:]...)
	if typeHeader != "" && !slices.Contains(typeHeaders[:], typeHeader) {
		content = append(content, Headers(r.Headers).Get(typeHeader)...)
	}
	return content
}

// Fingerprint returns a short text that is the same for every repeat of an event, and differs
// for another event with its id.
func Fingerprint(r *kgo.Record, typeHeader string) string {
	sum := hashParts(appendStableContent(nil, r, typeHeader))
	return hex.EncodeToString(sum[:])
}

// hashParts hashes a list of values. As in Kafka, nil differs from empty.
func hashParts(parts ...[]byte) [halfDigest]byte {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		length := int64(len(part))
		if part == nil {
			length = -1
		}
		text = append(binary.AppendVarint(text, length), part...)
	}
	sum := sha256.Sum256(text)
	return [halfDigest]byte(sum[:])
}

// The value of OriginHeader is its format's version, a colon, and in hexadecimal the
// origin and a checksum of the output's topic and id. The checksum invalidates a header
// that some other program has copied onto events of its own.
const originFormat = "1:"

func appendOrigin(to []byte, origin [halfDigest]byte, topic, id string) []byte {
	return appendAddress(hex.AppendEncode(append(to, originFormat...), origin[:]), topic, id)
}

func appendAddress(to []byte, topic, id string) []byte {
	end := len(to)
	to = append(append(slices.Grow(to, len(topic)+len(id)), topic...), id...) // only to be summed
	var sum [crc32.Size]byte
	binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(to[end:]))
	return hex.AppendEncode(to[:end], sum[:])
}

// originOf returns the record's OriginHeader, if that was written for it.
func originOf(r *kgo.Record) []byte {
	value := Headers(r.Headers).Get(OriginHeader)
	if !bytes.HasPrefix(value, []byte(originFormat)) || !bytes.HasSuffix(value, appendAddress(nil, r.Topic, string(Headers(r.Headers).Get(IDHeader)))) {
		return nil
	}
	return value
}
