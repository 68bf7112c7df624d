package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/service"
)

const (
	relayVariable = "OUTBOX_RELAY"
	groupVariable = "OUTBOX_GROUP"
)

// relayVariables say who sends the rows.
func relayVariables() []service.Variable {
	return []service.Variable{{
		Name: relayVariable,
		Read: func(r *env.Reader, cfg *service.Config, name string) {
			relay := true
			env.Var(r, &relay, name, env.Bool)
			cfg.WithoutRelay = !relay
		},
	}, {
		Name: groupVariable,
		Read: func(r *env.Reader, cfg *service.Config, name string) { env.Var(r, &cfg.OutboxGroup, name, env.Name) },
	}}
}

// openSweeper is Open for a service that leaves the sending to an external relay.
func (t *Table) openSweeper(h *service.Host) error {
	if err := checkExternal(h, t.set); err != nil {
		return fmt.Errorf("%s is false, but %w", h.Client().Var(relayVariable), err)
	}
	t.sweeper = &Sweeper{Set: t.set, Client: h.Client(), Group: h.Definition.OutboxGroup(h.Config)}
	for _, to := range h.Destinations() {
		t.sweeper.Needed = append(t.sweeper.Needed, to.Headers()...)
	}
	return nil
}

func checkExternal(h *service.Host, set Set) error {
	if set[0].DB.OneWriter {
		return errors.New("SQLite has no log of changes for another relay to read: unset it, or keep the outbox in Postgres or MySQL")
	}
	switch p := h.Definition.Producer.Partitioner; p {
	case service.PartitionerCrc32, service.PartitionerFnv1a, service.PartitionerCustom:
		for _, to := range h.Destinations() {
			if to.Order != service.OrderTotal && (to.Order != service.OrderNone || h.Definition.Topics.Retention[to.Name].Compacts()) {
				return fmt.Errorf("this service places keys by %s and Kafka Connect by murmur2, so a key of %s would be in two partitions: "+
					"unset it, or first move the topic's producers to murmur2, this one with kgen regen --partitioner key --key-hash murmur2", p, to.Topic)
			}
		}
	}
	return nil
}

func (t *Table) sweep(ctx context.Context) {
	t.sweeper.Client.Log.Info("the outbox is left to an external relay, and a row is deleted once its event is in Kafka", "group", t.sweeper.Group)
	t.sweeper.Run(ctx)
}
