// Package memregistry runs a schema registry inside the process, for demos and tests. It
// calls every schema compatible.
package memregistry

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a running registry. It is safe for concurrent use.
type Registry struct {
	// Fake holds the schemas, and can intercept requests.
	Fake *srfake.Registry
	addr string

	mu       sync.Mutex
	listener net.Listener // nil while it is stopped
	server   *http.Server
}

// Start starts an empty registry on loopback.
func Start(opts ...srfake.Option) (*Registry, error) {
	r := &Registry{Fake: srfake.NewRegistry(opts...)}
	if err := r.listen("127.0.0.1:0"); err != nil {
		return nil, err
	}
	r.addr = r.listener.Addr().String()
	return r, nil
}

// URL returns the registry's address, which stays the same after Stop and Resume.
func (r *Registry) URL() string { return "http://" + r.addr }

// Stop drops every connection and refuses new ones, until Resume. The schemas are kept.
func (r *Registry) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener != nil {
		_ = r.listener.Close() // the server may not have taken it over yet
		_ = r.server.Close()
		r.listener = nil
	}
}

// Resume undoes Stop. It fails if something else has taken the port meanwhile.
func (r *Registry) Resume() error { return r.listen(r.addr) }

// Close stops the registry.
func (r *Registry) Close() { r.Stop() }

func (r *Registry) listen(addr string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: r.Fake.Handler(), ReadHeaderTimeout: 10 * time.Second}
	r.listener, r.server = listener, server
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	return nil
}
