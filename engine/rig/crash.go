package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/engine/service"
)

const (
	// crashAt is the deposit in the middle of which the consumer is killed.
	crashAt = 60
	// resent is how many deposits are sent twice to a service that can tell.
	resent = 10
)

// Crash is the scenario of a consumer: it runs as a child process, is killed in
// the middle of a deposit, and is started again.
type Crash struct {
	// Inputs are the kinds of record that the service handles. They take turns to get
	// the accounts.
	Inputs []Input
	// New returns the service, with Decode and a handler that calls w.
	New func(ctx context.Context, cfg service.Config, w Worker) (Service, error)
	// Effects is where that handler leaves its mark.
	Effects Effects

	dedupe service.Method // how the service's store recognises a repeat
}

func (c Crash) play(ctx context.Context, s *stage) error {
	c.dedupe = service.DefinitionOf(s.cfg).Store().Method
	events, note, err := c.events(s.encode)
	if err != nil {
		return err
	}
	if err := produce(ctx, s.cfg, events); err != nil {
		return err
	}
	s.say("1. Sent %d deposits of %d to %d accounts%s.", deposits, amount, accounts, note)

	before, err := consumeUntilKilled(ctx, s.cfg)
	if err != nil {
		return err
	}
	s.say("2. Killed the consumer (kill -9) in the middle of deposit %d. Its handler had finished %d.", crashAt, len(before))

	if err := membroker.Evict(ctx, s.cfg.Brokers, s.cfg.Group); err != nil {
		return err
	}
	after, err := c.catchUp(ctx, s.cfg)
	if err != nil {
		return err
	}
	s.say("3. Started it again and let it catch up. Its handler finished %d more.", len(after))

	ids, err := c.Effects.List(ctx, Aftermath{Config: s.cfg, Written: s.written, DB: s.db, Handled: slices.Concat(before, after)})
	if err != nil {
		return err
	}
	total := fmt.Sprintf("total     %d %s, of %d deposited", len(ids)*amount, c.Effects.Where, deposits*amount)
	return s.judge(ids, c.promise(s.guarantee), total)
}

func (c Crash) promise(guarantee service.Guarantee) promise {
	p := promise{guarantee: guarantee}
	switch {
	case guarantee == service.AtMostOnce:
		p.conclusion = "Nothing was repeated. What was committed but not yet handled is lost."
	case c.dedupe == service.ByLease:
		p.conclusion = "Nothing was lost, and only work that the kill caught before its done mark can have run again."
	case guarantee == service.AtLeastOnce:
		p.conclusion = "Nothing was lost. What was handled but not yet committed ran again, with the same id."
	case c.dedupe == service.ByVersion:
		p.conclusion = "Each deposit counted once: its account's version and its effect commit together."
	case c.dedupe == service.ByID:
		p.conclusion = "Each deposit counted once: its id and its effect commit together."
	default:
		p.conclusion = "Each deposit came out once: outputs and offsets commit together."
	}
	return p
}

// consumeUntilKilled runs a consumer until it is in the middle of a deposit,
// kills it, and returns the ids that its handler finished.
func consumeUntilKilled(ctx context.Context, cfg service.Config) (handled []string, err error) {
	child, err := startConsumer(ctx, cfg, "-hang")
	if err != nil {
		return nil, err
	}
	for line := range child.lines {
		if line == hanging {
			return append(handled, child.kill()...), nil
		}
		handled = append(handled, line)
	}
	_, err = child.stop()
	return nil, errors.Join(errors.New("the consumer stopped before it could be killed"), err)
}

// catchUp runs a consumer until it has no lag, and returns the ids that its
// handler finished.
func (c Crash) catchUp(ctx context.Context, cfg service.Config) (handled []string, err error) {
	child, err := startConsumer(ctx, cfg)
	if err != nil {
		return nil, err
	}
	err = await(ctx, "the consumer to catch up", func() (bool, error) {
		lag, err := service.DefinitionOf(cfg).Lag(ctx, cfg)
		return lag.Total == 0, err
	})
	if err != nil {
		child.kill()
		return nil, err
	}
	return child.stop()
}
