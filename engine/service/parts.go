package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

// Parts is an open service as package kafkatest sees it, which takes the place of Run. A
// service's own code has no use for it, so the linker leaves it out.
type Parts struct {
	*Host
	Inputs []InputParts // none for a producer
}

// InputParts are the steps that an input's consumer would run.
type InputParts struct {
	Name, Topic string // as declared, and in Kafka
	Order       consumer.Order
	Step        consumer.Step
	Batching    consumer.Batching
}

// TakeApart gives a service partition 0 of each input, and returns its parts. Each try of a
// record's chain is reported to tried, before the policy for failures sees it.
func TakeApart(ctx context.Context, s *Service, tried func(*consumer.Attempt, error)) (Parts, error) {
	parts := Parts{Host: s.host}
	for _, in := range s.inputs {
		if ledger := in.store.Ledger; ledger != nil {
			if err := ledger.Take(ctx, in.Config.Topic, 0, consumer.Saved{}); err != nil {
				return parts, err
			}
		}
		chain := in.chain
		in.chain = func(ctx context.Context, a *consumer.Attempt) error {
			err := chain(ctx, a)
			tried(a, err)
			return err
		}
		parts.Inputs = append(parts.Inputs, InputParts{
			Name: in.declared(), Topic: in.Config.Topic, Order: orders[in.Definition.Order].reading,
			Step: in.stepWithPolicy(in.policy), Batching: consumer.BatchingOf(in.consumer),
		})
	}
	return parts, nil
}

// Encode returns the record that a producer would write for an event of an input, which e.Topic
// names. If eventType is empty and the event does not show its own, it gets the input's first.
func (p Parts) Encode(ctx context.Context, e event.Event, eventType string) (*kgo.Record, error) {
	i, err := p.Definition.findInput(p.Config, e.Topic)
	if err != nil {
		return nil, err
	}
	if types := p.Definition.Inputs[i].Types; len(types.Handled) > 0 && (e.Data == nil || eventType != "") {
		own := types.From.of(e)
		if own != "" && eventType != "" && own != eventType {
			return nil, fmt.Errorf("its Type is %s, and it has %s at %s: leave one out", eventType, own, types.From.from)
		}
		if eventType = cmp.Or(own, eventType, types.Handled[0]); own == "" {
			if e, err = types.From.stamp(e, eventType); err != nil {
				return nil, err
			}
		}
	}
	e.Topic = ""
	return p.inputs()[i].encodeInput(ctx, e, eventType)
}

// FetchSchemas waits for the schemas of an input's record, which its chain would not.
func (p Parts) FetchSchemas(ctx context.Context, input int, r *kgo.Record) {
	p.inputs()[input].newOpener().list(ctx, &consumer.Attempt{Record: r})
}

// Decode returns a record of a destination as a reader's decode function would get it.
func (p Parts) Decode(ctx context.Context, to Destination, r *kgo.Record) (_ consumer.Record, err error) {
	o, a := &opener{envelope: p.Definition.Envelopes[to.Name]}, &consumer.Attempt{Record: r}
	if p.schemas != nil {
		o.schemas = p.schemas.Reader(to.Name)
	}
	o.list(ctx, a) // for its wait
	if a.Unwrapped, err = o.unwrap(r); err == nil {
		err = o.resolve(ctx, a)
	}
	record := a.AsRecord(ctx, string(event.Headers(r.Headers).Get(event.IDHeader)))
	record.Topic = to.Name
	return record, err
}
