package probe

import "sync"

// cues are the commands that are waiting for their moment, or still in force.
type cues struct {
	mu       sync.Mutex
	armed    map[cue]bool
	released chan struct{}
}

type cue struct {
	do      Action
	request int16
}

func newCues() *cues { return &cues{armed: make(map[cue]bool), released: make(chan struct{})} }

func (c *cues) arm(q cue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.armed[q] = true
}

func (c *cues) inForce(do Action) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.armed[cue{do: do}]
}

// take uses up a cue. If it was armed, the channel is closed by the next release.
func (c *cues) take(q cue) (released <-chan struct{}, armed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	armed = c.armed[q]
	delete(c.armed, q)
	return c.released, armed
}

func (c *cues) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.armed)
	close(c.released)
	c.released = make(chan struct{})
}
