package registry

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"
)

func FuzzSplit(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x07payload"), []byte{}, false)
	f.Add([]byte("payload"), []byte("\x010123456789abcdef\x00"), true)
	f.Add([]byte("payload"), []byte("\x00\x00\x00\x01\x00\x02"), true)
	f.Add([]byte("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), []byte{}, false)
	f.Fuzz(func(t *testing.T, value, header []byte, hasHeader bool) {
		if !hasHeader {
			header = nil
		}
		id, payload, err := split(value, header)
		if err != nil {
			if len(err.Error()) > 200 {
				t.Fatalf("the error is too long: %v", err)
			}
			return
		}
		again := withID(int(id.number), payload)
		if id.number == 0 {
			again = slices.Concat([]byte{guidMagic}, id.guid[:], payload)
		}
		if id.number < 0 || !bytes.Equal(again, slices.Concat(header, value)) {
			t.Fatalf("got %v and %q", id, payload)
		}
	})
}

func TestCacheIsBoundedAndDropsFailuresFirst(t *testing.T) {
	fetches := make(map[int32]int) // each get waits for its fetch
	c := &cache{entries: make(map[schemaID]*entry), fetch: func(id schemaID) result {
		if fetches[id.number]++; id.number < 0 {
			return result{err: errors.New("unknown")}
		}
		return result{final: true, writer: new(writerSchema), size: maxCacheBytes / 4}
	}}
	for i := range int32(2 * maxEntries) {
		c.get(t.Context(), schemaID{number: 1}, time.Minute)
		c.get(t.Context(), schemaID{number: -1 - i}, time.Minute)
	}
	if len(c.entries) > maxEntries || fetches[1] != 1 {
		t.Errorf("there are %d entries, and the schema was fetched %d times", len(c.entries), fetches[1])
	}
	for i := range int32(10) {
		if got := c.get(t.Context(), schemaID{number: 2 + i}, time.Minute); got.writer == nil || c.bytes > maxCacheBytes {
			t.Fatalf("got %+v, with %d bytes in the cache", got, c.bytes)
		}
	}
}

func TestSlowFetchesPushOutNoSchema(t *testing.T) {
	c := &cache{entries: make(map[schemaID]*entry), fetch: func(id schemaID) result {
		if id.number < 0 {
			<-t.Context().Done()
		}
		return result{final: true, writer: new(writerSchema)}
	}}
	c.get(t.Context(), schemaID{number: 1}, time.Minute)
	for i := range int32(2 * maxEntries) {
		c.get(t.Context(), schemaID{number: -1 - i}, 0)
	}
	if got := c.get(t.Context(), schemaID{number: 1}, 0); got.writer == nil {
		t.Errorf("got %+v", got)
	}
}

func TestFetchOutlivesTheCallerThatStartedIt(t *testing.T) {
	release := make(chan struct{})
	c := &cache{entries: make(map[schemaID]*entry), fetch: func(schemaID) result {
		<-release // only once
		return result{final: true}
	}}
	revoked, cancel := context.WithCancel(t.Context())
	cancel()
	first := c.get(revoked, schemaID{number: 1}, time.Hour)
	release <- struct{}{}
	if second := c.get(t.Context(), schemaID{number: 1}, time.Minute); first.err == nil || !second.final {
		t.Errorf("the callers got %+v and %+v", first, second)
	}
}
