package consumer

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"
)

// finishedSet is the records above a commit that need not run again.
type finishedSet struct {
	spans []span // in order, and apart
	// epoch is the highest leader epoch of those records. If the log is truncated, other
	// records get their offsets, and those have a higher one.
	epoch int32
}

// A span is the offsets from one up to, but not including, another.
type span struct{ from, to int64 }

// take reports whether the next record of the partition is in the set, and forgets the
// offsets before it.
func (f *finishedSet) take(offset int64, epoch int32) bool {
	if epoch > f.epoch {
		f.spans = nil
	}
	for len(f.spans) > 0 && f.spans[0].to <= offset {
		f.spans = f.spans[1:]
	}
	return len(f.spans) > 0 && f.spans[0].from <= offset
}

// finishedAbove returns what has finished beyond w.finished: in this window, and under an
// earlier owner in the part of the log that this one has not reached.
func (w *window) finishedAbove() finishedSet {
	set, next, open := finishedSet{epoch: -1}, w.finished.Offset, false
	for _, t := range w.tasks {
		r := t.record
		switch {
		case r.Offset < next:
			return set // the log was truncated here
		case t.state != finished:
			open = false
		case open:
			set.spans[len(set.spans)-1].to, set.epoch = r.Offset+1, r.LeaderEpoch
		default:
			set.spans, set.epoch, open = append(set.spans, span{r.Offset, r.Offset + 1}), r.LeaderEpoch, true
		}
		next = r.Offset + 1
	}
	for _, s := range w.inherited.spans {
		if s.from = max(s.from, next); s.from >= s.to {
			continue
		}
		if n := len(set.spans); n > 0 && set.spans[n-1].to == s.from {
			set.spans[n-1].to = s.to
		} else {
			set.spans = append(set.spans, s)
		}
		set.epoch = w.inherited.epoch
	}
	return set
}

// A commitID says which commit a finishedSet was written for.
type commitID struct {
	topicID   [16]byte
	partition int32
	offset    int64
}

func (id commitID) checksum(data []byte) uint32 {
	place := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(id.topicID[:], uint32(id.partition)), uint64(id.offset))
	return crc32.Update(crc32.ChecksumIEEE(place), crc32.IEEETable, data)
}

// finishedHeader is the size of the checksum and the epoch, which come before the spans.
const finishedHeader = 8

// encode returns at most limit characters. It leaves out the last spans if they don't
// fit, so that of each key's records it is always the newest that repeat.
func (f finishedSet) encode(id commitID, limit int) string {
	room := 8 * base64.RawURLEncoding.DecodedLen(max(0, limit))
	out := bitString{bytes: binary.BigEndian.AppendUint32(make([]byte, 4), uint32(f.epoch)), at: 8 * finishedHeader}
	next := id.offset
	for _, s := range f.spans {
		gap, length := uint64(s.from-next), uint64(s.to-s.from)
		if next == id.offset {
			gap++ // only the first can be 0
		}
		if out.at+gammaSize(gap)+gammaSize(length) > room {
			break
		}
		out.write(gap)
		out.write(length)
		next = s.to
	}
	if next == id.offset {
		return ""
	}
	binary.BigEndian.PutUint32(out.bytes, id.checksum(out.bytes[4:]))
	return base64.RawURLEncoding.EncodeToString(out.bytes)
}

var errUnreadableSet = errors.New("the list is damaged, or was made for another commit")

// decodeFinished undoes encode. With an error, the set is empty.
func decodeFinished(text string, id commitID) (finishedSet, error) {
	if text == "" {
		return finishedSet{}, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) < finishedHeader || binary.BigEndian.Uint32(data) != id.checksum(data[4:]) {
		return finishedSet{}, errUnreadableSet
	}
	set := finishedSet{epoch: int32(binary.BigEndian.Uint32(data[4:]))}
	in := bitString{bytes: data, at: 8 * finishedHeader}
	for next := id.offset - 1; ; {
		gap, length := in.read(), in.read()
		s := span{next + int64(gap), next + int64(gap) + int64(length)}
		if s.from <= next || s.to <= s.from {
			set.spans = slices.Clip(set.spans)
			return set, nil
		}
		set.spans, next = append(set.spans, s), s.to
	}
}

// A bitString holds positive numbers in Elias's gamma code: a zero for each binary digit
// but the first, and then the digits. Short runs take a few bits, so that a full window
// usually fits in a commit's metadata.
type bitString struct {
	bytes []byte
	at    int
}

func gammaSize(n uint64) int { return 2*bits.Len64(n) - 1 }

func (s *bitString) write(n uint64) {
	for i := gammaSize(n) - 1; i >= 0; i, s.at = i-1, s.at+1 {
		if s.at%8 == 0 {
			s.bytes = append(s.bytes, 0)
		}
		s.bytes[s.at/8] |= byte(n>>i&1) << (7 - s.at%8)
	}
}

// read returns 0 at the end.
func (s *bitString) read() (n uint64) {
	for digits := 1; s.at < 8*len(s.bytes); {
		n = n<<1 | uint64(s.bytes[s.at/8]>>(7-s.at%8)&1)
		if s.at++; n == 0 {
			digits++
		} else if bits.Len64(n) == digits {
			return n
		}
	}
	return 0
}
