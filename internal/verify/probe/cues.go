package probe

import (
	"slices"
	"sync"
)

// cues are the commands that are waiting for their moment, or still in force.
type cues struct {
	mu       sync.Mutex
	armed    map[cue]int64 // the command's Since
	spent    map[cue][]int // the inputs in which a hold has blocked a handler
	released chan struct{}
}

type cue struct {
	do      Action
	request int16
}

func newCues() *cues {
	return &cues{armed: make(map[cue]int64), spent: make(map[cue][]int), released: make(chan struct{})}
}

func (c *cues) arm(command Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.armed[cue{command.Do, command.Request}] = command.Since
}

func (c *cues) inForce(do Action) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, armed := c.armed[cue{do: do}]
	return armed
}

// take uses up a cue for something that was made at a time. If it was armed, the
// channel is closed by the next release.
func (c *cues) take(q cue, made int64) (released <-chan struct{}, armed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if since, armed := c.armed[q]; !armed || made < since {
		return nil, false
	}
	delete(c.armed, q)
	return c.released, true
}

// takeIn is take for a cue that each input may use once.
func (c *cues) takeIn(input int, q cue, made int64) (released <-chan struct{}, armed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if since, armed := c.armed[q]; !armed || made < since || slices.Contains(c.spent[q], input) {
		return nil, false
	}
	c.spent[q] = append(c.spent[q], input)
	return c.released, true
}

func (c *cues) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.armed)
	clear(c.spent)
	close(c.released)
	c.released = make(chan struct{})
}
