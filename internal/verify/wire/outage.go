package wire

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// Interrupt has the registry refuse every request until Resume. Events that are made from now
// on may have a new version of their schema, which no instance has in its cache.
func (w *Wire) Interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outages, w.down, w.refused = append(w.outages, time.Now().UnixNano()), true, 0
}

// Resume undoes Interrupt.
func (w *Wire) Resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = false
}

// Refused reports whether the latest outage has refused a request for a schema or its id.
func (w *Wire) Refused() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused > 0
}

func (w *Wire) refuse(reply http.ResponseWriter, r *http.Request) (handled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.down {
		return false
	}
	if strings.HasPrefix(r.URL.Path, "/schemas/ids/") || strings.HasPrefix(r.URL.Path, "/subjects/") {
		w.refused++
	}
	http.Error(reply, "kgen verify has taken the registry down", http.StatusServiceUnavailable)
	return true
}

// newest returns the newest version of the schemas at a time. The service has version 1.
func (w *Wire) newest(at int64) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	begun, _ := slices.BinarySearch(w.outages, at)
	return 2 + begun
}
