package service

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/positions"
)

// ACLs returns the least permissions that some commands need, under the names in cfg. It
// connects to nothing. commands is as for [acl.Choose], or empty for all of them.
func (d Definition) ACLs(cfg Config, commands string) (acl.List, error) {
	d = d.withDefaults()
	r := &env.Reader{Prefix: d.EnvPrefix}
	d.checkNames(r, cfg)
	if err := errors.Join(d.check(), d.checkRenames(cfg), r.Err()); err != nil {
		return nil, err
	}
	h := &Host{Definition: d, Config: cfg}
	service := h.describe(h.inputs())
	if cfg.TransactionalID == "" { // each host has its own
		for command := range service.Transactions {
			service.Transactions[command] = []acl.Resource{acl.DefaultTransactionalIDs(service.Group, d.Name)}
		}
	}
	var chosen []acl.Command
	if commands != "" {
		var err error
		if chosen, err = acl.Choose(service.Commands(), commands); err != nil {
			return nil, err
		}
	}
	list := service.ACLs(chosen...)
	if i := slices.IndexFunc(list, func(e acl.Entry) bool { return e.Name == "*" }); i >= 0 {
		return nil, fmt.Errorf("an ACL for the %s would apply to every other as well: choose another name", list[i].Resource)
	}
	return list, nil
}

// describe returns the service as if it had only those inputs, with the transactional ids of
// this instance.
func (h *Host) describe(inputs []*Host) acl.Service {
	d, cfg := h.Definition, h.Config
	routed := d.SeveralInputs() || len(d.Inputs[0].Types.Handled) > 0 || d.Inputs[0].OwnIDs
	s := acl.Service{
		Writes: h.writtenTopics(), SendsOutputs: d.processes() && d.Outbox == nil,
		HasStore: d.Dedupe.Store != nil, StoreHoldsEffects: d.Store().Method.HoldsEffects(),
		HasProduce:   d.Embedded == "" && d.produces(),
		HasSample:    d.Embedded == "" && d.consumes() && (!d.produces() || routed),
		Transactions: make(map[acl.Command][]acl.Resource),
	}
	transacts := func(command acl.Command, id string) {
		s.Transactions[command] = append(s.Transactions[command], acl.TransactionalID(id))
	}
	if d.Outbox != nil && cfg.WithoutRelay {
		s.OutboxGroup = d.OutboxGroup(cfg)
	}
	if d.SendsBatches() {
		transacts(acl.Run, d.transactionalID(cfg))
		transacts(acl.Produce, d.transactionalID(cfg)+ProduceSuffix)
	}
	if !d.consumes() {
		return s
	}
	s.Group = cfg.Group
	for _, in := range inputs {
		topic := in.Config.Topic
		own := acl.Input{Topic: topic, Retries: d.retryTopic(topic, cfg.Group)}
		if d.HasDeadLetters() {
			s.ReplayGroup = deadletter.ReplayGroup(cfg.Group)
			own.DeadLetters, own.Receipts = d.Topics.DeadLetters.Topic(topic, cfg.Group), deadletter.ReceiptsTopic(topic, cfg.Group)
		}
		if d.hasPositionsTopic() {
			own.Positions = positions.Topic(topic, cfg.Group)
		}
		if d.commitsInTransactions() {
			transacts(acl.Run, d.transactionalID(in.Config))
			transacts(acl.DLQReplay, d.transactionalID(in.Config)+replaySuffix)
		}
		s.Inputs = append(s.Inputs, own)
	}
	return s
}

// A command adds a suffix to the transactional id, or it would fence the running service.
const (
	ProduceSuffix = ".produce"
	replaySuffix  = ".replay"
)
