package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/consumer"
)

const (
	// downAccount is the one whose deposits the endpoint refuses until it is repaired.
	downAccount = "a3"
	// stallAt is the deposit of that account which the endpoint applies, but never answers.
	stallAt = 54
	// The first request for every seventh deposit fails, and that for every eleventh
	// takes effect but loses its answer.
	failEvery, dropEvery = 7, 11
)

// flakyEndpoint receives the deposits of a [Webhook]. Like a real receiver, it applies
// each Idempotency-Key once.
type flakyEndpoint struct {
	mu       sync.Mutex
	repaired bool
	asked    map[int]bool    // by the deposit's number
	keys     map[string]bool // that it has applied
	report   endpointReport
}

// endpointReport is what the endpoint has seen.
type endpointReport struct {
	applied  []Deposit // in order
	requests int
	repeats  int // requests with a key that was applied already
	stalled  bool
}

// A reaction is what the endpoint does about a request.
type reaction int

const (
	accept reaction = iota
	askForAnHour
	fail
	dropAnswer
	stall
)

func newFlakyEndpoint() *flakyEndpoint {
	return &flakyEndpoint{asked: make(map[int]bool), keys: make(map[string]bool)}
}

func (e *flakyEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var d Deposit
	// Only once the body is read to its end does the server notice a client that dies.
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &d) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	switch e.receive(r.Header.Get("Idempotency-Key"), d) {
	case accept:
	case askForAnHour:
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	case fail:
		w.WriteHeader(http.StatusInternalServerError)
	case dropAnswer:
		panic(http.ErrAbortHandler)
	case stall:
		<-r.Context().Done()
	}
}

func (e *flakyEndpoint) receive(key string, d Deposit) reaction {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report.requests++
	if d.Account == downAccount && !e.repaired {
		return askForAnHour
	}
	first := !e.asked[d.Number]
	e.asked[d.Number] = true
	switch {
	case first && d.Number%failEvery == 0:
		return fail
	case e.keys[key]:
		e.report.repeats++
		return accept
	}
	e.keys[key], e.report.applied = true, append(e.report.applied, d)
	switch {
	case first && d.Number == stallAt:
		e.report.stalled = true
		return stall
	case first && d.Number%dropEvery == 0:
		return dropAnswer
	}
	return accept
}

func (e *flakyEndpoint) repair() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.repaired = true
}

func (e *flakyEndpoint) seen() endpointReport {
	e.mu.Lock()
	defer e.mu.Unlock()
	report := e.report
	report.applied = slices.Clone(report.applied)
	return report
}

// effects has a deposit's number for each time that it was applied.
func (r endpointReport) effects() (numbers []string) {
	for _, d := range r.applied {
		numbers = append(numbers, strconv.Itoa(d.Number))
	}
	return numbers
}

// overtaken counts the deposits that were applied after a later one of their account.
func (r endpointReport) overtaken() (n int) {
	latest := make(map[string]int64)
	for _, d := range r.applied {
		if d.Version < latest[d.Account] {
			n++
		}
		latest[d.Account] = max(latest[d.Account], d.Version)
	}
	return n
}

// Deliver posts the deposit to the endpoint of a [Webhook].
func (w Worker) Deliver(ctx context.Context, msg Message) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.endpoint, bytes.NewReader(msg.Value.encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Idempotency-Key", msg.ID)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	refusal := fmt.Errorf("the endpoint answered %s", resp.Status)
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return consumer.RetryAfter(refusal, time.Duration(seconds)*time.Second)
	}
	return refusal
}
