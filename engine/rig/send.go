package rig

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/engine/service"
)

var produceRequests = []kmsg.Key{kmsg.Produce}

// timeOutWrites has the brokers store three writes, but answer that they timed out.
var timeOutWrites = kfake.Fault{Keys: produceRequests, Err: kerr.RequestTimedOut, Count: 3}

// Sender is a service that sends events.
type Sender interface {
	Service
	Send(context.Context, event.Event) (producer.Result, error)
}

// Timeouts is the scenario of a producer: the brokers store some writes, but
// answer that they timed out.
type Timeouts[S Sender] struct {
	New        func(context.Context, service.Config) (S, error)
	Idempotent bool // the setting producer.idempotent
}

func (t Timeouts[S]) play(ctx context.Context, s *stage) error {
	svc, err := t.New(ctx, s.cfg)
	if err != nil {
		return err
	}
	fault := s.cluster.Fault(timeOutWrites)
	acknowledged := s.sendDeposits(ctx, svc, producer.Acknowledged)
	s.say("1. Had the broker store %d writes, but answer that they had timed out.", fault.Hits())
	s.say("2. Of %d deposits sent meanwhile, %d were acknowledged.", deposits, acknowledged)
	if err := svc.Close(ctx); err != nil {
		return err
	}
	return s.judgeTopic(ctx, t.promise(s.guarantee))
}

func (t Timeouts[S]) promise(guarantee service.Guarantee) promise {
	switch {
	case t.Idempotent:
		return promise{guarantee: service.ExactlyOnce, conclusion: "The topic has each deposit once: the broker recognised the producer's retries."}
	case guarantee == service.AtMostOnce:
		return promise{guarantee: service.AtMostOnce, conclusion: "Nothing was repeated: the producer does not retry."}
	}
	return promise{guarantee: service.AtLeastOnce, conclusion: "Nothing was lost. Without idempotence, the producer's retries were stored again, with the same id."}
}

// Outage is the scenario of a producer with a spool: the brokers take no writes
// until every deposit has been sent.
type Outage[S Sender] struct {
	New       func(context.Context, service.Config) (S, error)
	ListSpool func(context.Context, service.Config, io.Writer) error
}

func (o Outage[S]) play(ctx context.Context, s *stage) error {
	svc, err := o.New(ctx, s.cfg)
	if err != nil {
		return err
	}
	fault := s.cluster.Fault(kfake.Fault{Keys: produceRequests, Err: kerr.NotEnoughReplicas, Count: -1})
	spooled := s.sendDeposits(ctx, svc, producer.Spooled)
	s.say("1. Sent %d deposits while the brokers took no writes: %d were spooled.", deposits, spooled)
	fault.Remove()
	err = await(ctx, "the spool to empty", func() (bool, error) {
		var list strings.Builder
		err := o.ListSpool(ctx, s.cfg, &list)
		return list.Len() == 0, err
	})
	if err := errors.Join(err, svc.Close(ctx)); err != nil {
		return err
	}
	s.say("2. Brought the brokers back, and waited for the spool to empty.")
	return s.judgeTopic(ctx, promise{guarantee: service.AtLeastOnce, conclusion: "Every deposit that was spooled is in the topic."})
}

// BatchSender is a service that sends atomic batches.
type BatchSender interface {
	Service
	SendBatch(context.Context, []event.Event) ([]producer.Result, error)
}

// RefusedBatch is the scenario of a producer of atomic batches: the brokers
// refuse a part of one batch, and take another.
type RefusedBatch[S BatchSender] struct {
	New func(context.Context, service.Config) (S, error)
}

func (r RefusedBatch[S]) play(ctx context.Context, s *stage) error {
	svc, err := r.New(ctx, s.cfg)
	if err != nil {
		return err
	}
	if err := errors.Join(sendBatches(ctx, s, svc), svc.Close(ctx)); err != nil {
		return err
	}
	return s.judgeTopic(ctx, promise{guarantee: service.ExactlyOnce, conclusion: "Readers see all of the second batch, and nothing of the first."})
}

func sendBatches(ctx context.Context, s *stage, svc BatchSender) error {
	s.cluster.Fault(kfake.Fault{Keys: produceRequests, Err: kerr.InvalidRecord})
	if _, err := svc.SendBatch(ctx, s.newSends(deposits)); err == nil {
		return errors.New("a batch was acknowledged although a part of it was refused")
	}
	s.say("1. Sent a batch of %d deposits, and had the broker refuse a part: the batch failed.", deposits)
	if _, err := svc.SendBatch(ctx, s.newSends(deposits)); err != nil {
		return err
	}
	s.say("2. Sent another batch of %d, which was acknowledged.", deposits)
	return nil
}

// sendDeposits sends every deposit, and returns how many sends had the given outcome.
func (s *stage) sendDeposits(ctx context.Context, svc Sender, outcome producer.Outcome) (n int) {
	for _, e := range s.newSends(deposits) {
		// Errors are expected here, and the result says as much as they do.
		if result, _ := svc.Send(ctx, e); result.Outcome == outcome {
			n++
		}
	}
	return n
}

// judgeTopic judges the records that reached the service's topic.
func (s *stage) judgeTopic(ctx context.Context, p promise) error {
	ids, err := idsIn(ctx, s.cfg.Brokers, s.written)
	if err != nil {
		return err
	}
	return s.judge(ids, p)
}
