// Package ops shows an operator what a service is doing: its health, its status
// and its metrics.
//
// Start with [Monitor], which serves /healthz, /readyz, /status and /metrics. The
// package keeps no global state, so several services can share a process. It reads the
// engine's counts when it is asked, and is not on the path of any record.
package ops

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/client"
)

// Config configures a Monitor.
type Config struct {
	Client client.Config
	// Topics are those that the service reads or, as a producer, writes. The first labels
	// the metrics of the service as a whole.
	Topics  []string
	Group   string
	Profile string
	Needs   []audit.Need
	// Addr, if set, is where to serve Handler.
	Addr string
	// ReadyInOutage is for a service that can accept events without the brokers.
	ReadyInOutage bool
	// HeldUp, if set, returns the outage of another server that records are waiting for.
	// It fails readiness as an outage of the brokers does.
	HeldUp func(context.Context) error
	// Blank is the zero value of the service's Report, which says what its metrics are.
	Blank Report
}

// Report is a service's Health and the status of its parts. /status is its JSON.
type Report interface {
	Measure(Meter)
}

// State is where a service is in its life.
type State string

// The states, in their order.
const (
	Starting State = "starting"
	Running  State = "running"
	Stopping State = "stopping"
	Failed   State = "failed" // Run has returned an error
)

// Monitor follows one service. It is a prometheus.Collector.
type Monitor struct {
	cfg     Config
	watch   *audit.Watch
	client  *kgo.Client // not shared, because a request that times out breaks its connection
	handler http.Handler
	server  *http.Server // nil without an Addr
	report  atomic.Pointer[func(context.Context) Report]

	mu    sync.Mutex
	state State
}

// New returns a monitor that is serving already, so that a service is seen to be
// alive while it waits for a store. Close it.
func New(cfg Config) (_ *Monitor, err error) {
	m := &Monitor{cfg: cfg, watch: &audit.Watch{Client: cfg.Client, Needs: cfg.Needs}, state: Starting}
	if m.handler, err = m.routes(); err != nil {
		return nil, err
	}
	if m.client, err = cfg.Client.New(client.Silent()); err != nil {
		return nil, err
	}
	if err := m.listen(); err != nil {
		m.client.Close()
		return nil, err
	}
	return m, nil
}

// Open tells the monitor that the service has opened its parts, and how to get their
// report.
func (m *Monitor) Open(report func(context.Context) Report) { m.report.Store(&report) }

// Run calls prepare and then work, and tracks the service's State. While work runs, it
// audits the cluster in the background.
func (m *Monitor) Run(ctx context.Context, prepare, work func(context.Context) error) (err error) {
	defer context.AfterFunc(ctx, func() { m.enter(Stopping) })()
	defer func() {
		if m.enter(Stopping); err != nil {
			m.enter(Failed)
		}
	}()
	if err := prepare(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	m.enter(Running)
	defer client.Beside(ctx, m.watch.Run)()
	return work(ctx)
}

// enter never goes back to an earlier state.
func (m *Monitor) enter(next State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state == Starting || m.state == Running || next == Failed {
		m.state = next
	}
}

func (m *Monitor) currentState() State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

func (m *Monitor) currentReport(ctx context.Context) Report {
	if report := m.report.Load(); report != nil {
		return (*report)(ctx)
	}
	return m.Health(ctx)
}

// Close stops serving.
func (m *Monitor) Close(context.Context) error {
	m.enter(Stopping)
	defer m.client.Close()
	if m.server == nil {
		return nil
	}
	return m.server.Close()
}
