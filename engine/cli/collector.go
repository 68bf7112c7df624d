package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// defaultPercent is Go's: the heap doubles between collections.
	defaultPercent = 100
	// A heap with more than costlyScan bytes to scan may grow by extraRoom more than that.
	costlyScan, extraRoom = 3 << 20, 12 << 20
	paceEvery             = 100 * time.Millisecond
)

// paceCollector makes garbage collections rarer while they are costly, until ctx ends. A backlog
// of small records is a small heap that is full of pointers, and Go would scan it many times a
// second. A higher GOGC would also multiply the memory of a large heap, where this adds a fixed
// amount. The memory limit still holds, and setting GOGC turns this off.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	ticker := time.NewTicker(paceEvery)
	defer ticker.Stop()
	for percent := defaultPercent; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		want := gcPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		if want == percent {
			continue
		}
		if before := debug.SetGCPercent(want); before != percent {
			debug.SetGCPercent(before) // the program has set its own
			return
		}
		percent = want
	}
}

// gcPercent returns the GOGC for a live heap, of which some bytes must be scanned. It goes in
// steps, as each change stops the world for a moment.
func gcPercent(live, scanned uint64) int {
	if scanned < costlyScan {
		return defaultPercent
	}
	const step = 10
	return defaultPercent + int(100*extraRoom/max(live, extraRoom))/step*step
}
