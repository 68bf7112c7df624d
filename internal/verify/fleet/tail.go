package fleet

import (
	"fmt"
	"strings"
	"sync"
)

const (
	tailLines     = 5
	tailLineRunes = 400
	tailBytes     = 32 << 10
)

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.text)), "\n")
	lines = lines[max(0, len(lines)-tailLines):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", tailLineRunes, line)
	}
	return strings.Join(lines, "\n")
}
