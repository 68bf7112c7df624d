package fault

import (
	"context"
	"slices"
	"time"

	"github.com/kgen/kgen/specs"
)

// Registry is the schema registry that the service depends on.
type Registry interface {
	// Interrupt also has the load use a schema that no instance has seen.
	Interrupt()
	Resume()
	// Refused reports whether an instance has needed the registry since Interrupt.
	Refused() bool
}

// interruptRegistry has the running instances meet a new schema during an outage, and then
// replaces one of them with a process that knows no schema at all. Each must wait.
func interruptRegistry(ctx context.Context, s *Stage) (string, error) {
	const unaffected = "no process asked the registry for a schema"
	victim, err := s.pick()
	if err != nil {
		return "", err
	}
	s.Registry.Interrupt()
	defer s.Registry.Resume()
	// A process that only writes with schemas has had their ids since it started.
	if s.Spec.Consumes() && slices.ContainsFunc(s.Spec.Inputs, func(in specs.Input) bool { return in.Codec.UsesRegistry() }) {
		if err := s.fires(ctx, unaffected, s.Registry.Refused); err != nil {
			return "", err
		}
	}

	victim.Kill()
	successor, err := s.Fleet.Start(victim.Instance)
	if err != nil {
		return victim.Name, err
	}
	// It needs the victim's session to end before it gets any records.
	if err := s.linger(ctx, s.Session+s.commitChance()+time.Second); err != nil {
		return victim.Name, err
	}
	missed := s.fires(ctx, unaffected, s.Registry.Refused)
	s.Registry.Resume()
	if err := s.awaitReady(ctx, successor); err != nil {
		return victim.Name, err
	}
	return victim.Name, missed
}
