package history

import (
	"encoding/binary"
	"slices"
	"time"
)

// Queued is a write that the brokers confirmed in a retry topic, in the partition that
// belongs to one of the input's.
type Queued struct {
	Partition int32
	Data      []byte
	Time      time.Time
}

// NoteSetAside gives each input record the time of the first write in Queued that holds
// its value, after the value's length. It relies on no more of the engine's format than
// that. A resend has its original's value, so a copy of either counts for both.
func (h *History) NoteSetAside() {
	type value struct {
		partition int32
		bytes     string
	}
	first, longest := make(map[value]time.Time), 0
	for _, r := range h.Input {
		first[value{r.Partition, r.Value}], longest = time.Time{}, max(longest, len(r.Value))
	}
	// A value may begin in one write and end in the next.
	tails := make(map[int32][]byte)
	for _, q := range h.Queued {
		data := slices.Concat(tails[q.Partition], q.Data)
		for at := range data {
			length, size := binary.Varint(data[at:])
			if size <= 0 || length <= 0 || length > int64(min(longest, len(data)-at-size)) {
				continue
			}
			found := value{q.Partition, string(data[at+size:][:length])}
			if earlier, known := first[found]; known {
				first[found] = earliest(earlier, q.Time)
			}
		}
		tails[q.Partition] = data[max(0, len(data)-longest-binary.MaxVarintLen64):]
	}
	for i, r := range h.Input {
		h.Input[i].SetAside = first[value{r.Partition, r.Value}]
	}
}
