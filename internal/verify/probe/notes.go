package probe

import (
	"encoding/json"
	"io"
	"sync"
	"time"
)

// notes writes a probe's output, in the order of its times.
type notes struct {
	start time.Time

	mu  sync.Mutex
	out *json.Encoder
}

func newNotes(out io.Writer) *notes { return &notes{start: time.Now(), out: json.NewEncoder(out)} }

// now never goes back, whatever is done to the machine's clock.
func (n *notes) now() int64 { return n.start.UnixNano() + int64(time.Since(n.start)) }

func (n *notes) write(note Note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	note.Time = n.now()
	_ = n.out.Encode(note) // it fails only once kgen has gone, and then the input ends too
}
