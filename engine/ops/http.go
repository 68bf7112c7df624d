package ops

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// ParseAddr accepts an address to listen on.
func ParseAddr(s string) (string, error) {
	_, port, err := net.SplitHostPort(s)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("want HOST:PORT, or :PORT for every interface")
	}
	return s, nil
}

// Handler serves /healthz, /readyz, /status and /metrics.
func (m *Monitor) Handler() http.Handler { return m.handler }

func (m *Monitor) routes() (http.Handler, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := registry.Register(m); err != nil {
		return nil, fmt.Errorf("labelling the metrics with the topic and group: %w", err)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// No outage fails this one: a restart would cure nothing, and repeat work.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if m.currentState() == Failed {
			answer(w, errors.New(string(Failed)))
			return
		}
		answer(w, nil)
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		answer(w, m.ready(r.Context(), func() error { return errors.Join(m.reachTopic(r.Context())) }))
	})
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(m.currentReport(r.Context())) // fails only if the caller has gone
	})
	return mux, nil
}

func answer(w http.ResponseWriter, problem error) {
	if problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (m *Monitor) listen() error {
	if m.cfg.Addr == "" {
		return nil
	}
	listener, err := net.Listen("tcp", m.cfg.Addr)
	if err != nil {
		return fmt.Errorf("give %s an address that is free: %w", m.cfg.Client.Var("HTTP_ADDR"), err)
	}
	log := m.cfg.Client.Log
	m.server = &http.Server{
		Handler: m.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("serving health, status and metrics", "addr", listener.Addr().String())
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer serving "+m.cfg.Client.Var("HTTP_ADDR"), "error", err)
		}
	}()
	return nil
}
