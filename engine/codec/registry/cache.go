package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/codec"
)

const (
	// The limits of one cache. Its bytes are those of the schemas' text.
	maxEntries    = 512
	maxCacheBytes = 32 << 20
	// maxFetches is far below maxEntries, or strange ids would push out every schema while
	// the registry is slow.
	maxFetches = 32
	// refetchAfter is how long the failure of a fetch answers for further ones.
	refetchAfter = 250 * time.Millisecond
)

// A cache holds the schemas of one side of one topic, so that a topic full of strange ids
// cannot crowd out another's. Each fetch runs in a goroutine of its own, and serves all the
// workers that need it.
type cache struct {
	fetch func(schemaID) result

	mu      sync.Mutex
	entries map[schemaID]*entry
	bytes   int
	fetches int // that are under way
}

// A writerSchema is a schema that records name.
type writerSchema struct {
	codec.Compiled
	id schemaID
}

// A result is the end of a fetch.
type result struct {
	writer *writerSchema
	size   int
	// mismatch is set for a schema in another language, and err for any other failure.
	mismatch, err error
	// absent is set if the registry says that it lacks the schema.
	absent bool
	// final is set once the schema has been fetched, whether or not it can be used.
	final bool
}

type entry struct {
	result
	fetching chan struct{} // closed when the fetch ends; nil if there is none
	began    time.Time     // of the last fetch
	// toldAt is when a caller was first given the failure, and zero until then. Without it,
	// callers that come seldom might each start a slow fetch, and none see how it ended.
	toldAt time.Time
}

var errTooManyFetches = errors.New("too many schemas are being fetched at once")

// get returns an id's schema, and starts a fetch if one is due. It waits for that until
// patience has passed since the fetch began, so that many callers do not each wait in turn.
func (c *cache) get(ctx context.Context, id schemaID, patience time.Duration) result {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[id]
	if e != nil && e.final {
		return e.result
	}
	isDue := e == nil || e.fetching == nil && !e.toldAt.IsZero() && time.Since(e.toldAt) >= refetchAfter
	if isDue {
		if c.fetches == maxFetches {
			return result{err: errTooManyFetches}
		}
		e = c.start(id)
	}
	// In an outage, only the caller that tries again waits.
	if done, left := e.fetching, patience-time.Since(e.began); done != nil && left > 0 && (isDue || e.err == nil) {
		c.mu.Unlock()
		waiting, cancel := context.WithTimeout(ctx, left)
		select {
		case <-done:
		case <-waiting.Done():
		}
		cancel()
		c.mu.Lock()
	}

	switch {
	case e.final:
	case e.fetching == nil && e.toldAt.IsZero():
		e.toldAt = time.Now()
	case e.fetching != nil && (e.err == nil || e.absent): // a record must not fail for an old answer
		return result{err: fmt.Errorf("waiting for the schema registry to send %s", id)}
	}
	return e.result
}

// start begins a fetch. The caller holds mu.
func (c *cache) start(id schemaID) *entry {
	e := c.entries[id]
	if e == nil {
		e = new(entry)
		c.entries[id] = e
		c.makeRoom(e)
	}
	c.fetches++
	done := make(chan struct{})
	e.fetching, e.began = done, time.Now()
	go func() {
		defer close(done)
		fetched := c.fetch(id)
		c.mu.Lock()
		defer c.mu.Unlock()
		e.result, e.fetching, e.toldAt = fetched, nil, time.Time{}
		c.fetches--
		c.bytes += fetched.size
		c.makeRoom(e)
	}()
	return e
}

// makeRoom drops entries other than keep until the cache is within its limits. Those without
// a schema go first. The caller holds mu.
func (c *cache) makeRoom(keep *entry) {
	for _, evenSchemas := range []bool{false, true} {
		for id, e := range c.entries {
			if len(c.entries) <= maxEntries && c.bytes <= maxCacheBytes {
				return
			}
			if e != keep && e.fetching == nil && (e.writer == nil || evenSchemas) {
				delete(c.entries, id)
				c.bytes -= e.size
			}
		}
	}
}
