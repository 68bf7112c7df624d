package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"

	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/engine/service"
)

// Webhook is the scenario of a consumer with leases and durable retries that calls an
// HTTP endpoint. The endpoint is flaky, and down for one account. Once it is back, the
// consumer is killed in the middle of that account's waiting deposits.
type Webhook struct {
	// Inputs are as in [Crash].
	Inputs []Input
	// Ordered is set if the service keeps each key's order.
	Ordered bool
	// New returns the service, with Decode and w.Deliver.
	New         func(ctx context.Context, cfg service.Config, w Worker) (Service, error)
	ListRetries func(context.Context, service.Config, io.Writer) (int, error)
	RetryNow    func(context.Context, service.Config, service.Due) (int, error)
}

func (h Webhook) play(ctx context.Context, s *stage) error {
	endpoint := newFlakyEndpoint()
	server := httptest.NewServer(endpoint)
	defer server.Close()
	defer server.CloseClientConnections()

	events, note, err := Crash{Inputs: h.Inputs, dedupe: service.ByLease}.events(s.encode)
	if err != nil {
		return err
	}
	if err := produce(ctx, s.cfg, events); err != nil {
		return err
	}
	s.say("1. Sent %d deposits to %d accounts%s. Their endpoint, on loopback, fails some", deposits, accounts, note)
	s.say("   requests, loses some answers, and tells account %s to retry in an hour.", downAccount)

	first, err := startConsumer(ctx, s.cfg, "-endpoint", server.URL)
	if err != nil {
		return err
	}
	err = h.deliverUntilStalled(ctx, s, first, endpoint)
	if first.kill(); err != nil {
		return err
	}
	s.say("4. Killed the consumer (kill -9) once the endpoint had applied deposit %d, before it answered.", stallAt)

	if err := membroker.Evict(ctx, s.cfg.Brokers, s.cfg.Group); err != nil {
		return err
	}
	if err := h.deliverTheRest(ctx, s.cfg, server.URL); err != nil {
		return err
	}
	s.say("5. Started it again, and let it run until nothing waited.")
	return h.judge(s, endpoint.seen())
}

func (h Webhook) deliverUntilStalled(ctx context.Context, s *stage, running *child, endpoint *flakyEndpoint) error {
	const healthy = deposits - deposits/accounts
	err := running.await(ctx, "the other accounts' deposits to be delivered and committed", func() (bool, error) {
		lag, waiting, err := h.backlog(ctx, s.cfg)
		return lag == 0 && waiting > 0 && len(endpoint.seen().applied) >= healthy, err
	})
	if err != nil {
		return err
	}
	s.say("2. The other accounts' %d deposits were delivered, and the lag is 0. Those of %s wait in the retry topic.", healthy, downAccount)

	endpoint.repair()
	if _, err := h.RetryNow(ctx, s.cfg, service.Due{All: true}); err != nil {
		return err
	}
	s.say("3. Repaired the endpoint, and ended the wait with `retries now --all`.")
	return running.await(ctx, "the waiting deposits to be tried again", func() (bool, error) { return endpoint.seen().stalled, nil })
}

func (h Webhook) deliverTheRest(ctx context.Context, cfg service.Config, url string) error {
	running, err := startConsumer(ctx, cfg, "-endpoint", url)
	if err != nil {
		return err
	}
	err = running.await(ctx, "the retry topic to empty", func() (bool, error) {
		lag, waiting, err := h.backlog(ctx, cfg)
		return lag == 0 && waiting == 0, err
	})
	if err != nil {
		running.kill()
		return err
	}
	_, err = running.stop()
	return err
}

// backlog returns the group's lag, and the number of keys that wait for a retry.
func (h Webhook) backlog(ctx context.Context, cfg service.Config) (lag int64, waiting int, err error) {
	behind, lagErr := service.DefinitionOf(cfg).Lag(ctx, cfg)
	waiting, err = h.ListRetries(ctx, cfg, io.Discard)
	return behind.Total, waiting, errors.Join(lagErr, err)
}

func (h Webhook) judge(s *stage, seen endpointReport) error {
	p := promise{guarantee: service.ExactlyOnce, conclusion: "Each deposit took effect once: a request that was sent again had the same Idempotency-Key."}
	further := []string{fmt.Sprintf("requests  %d, of which the endpoint knew %d as repeats", seen.requests, seen.repeats)}
	// Where the key is the id, no two deposits share one.
	if h.Ordered && !slices.ContainsFunc(h.Inputs, func(in Input) bool { return in.IDFrom == "key" }) {
		p.broken = seen.overtaken() > 0
		p.conclusion += "\nEach account's deposits arrived in order, and one account's outage held up no other."
		further = slices.Insert(further, 0, fmt.Sprintf("overtaken %d", seen.overtaken()))
	}
	return s.judge(seen.effects(), p, further...)
}
