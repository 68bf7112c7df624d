package service

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/dedupe"
	"github.com/kgen/kgen/engine/transaction"
)

// consumerConfig returns the settings of the consumer of an input.
func (r *reader) consumerConfig() consumer.Config {
	d, cfg := r.Definition, r.Config
	rewind := d.Name + " rewind"
	if d.SeveralInputs() {
		rewind += " --topic " + cfg.Topic
	}
	return consumer.Config{
		Client: r.Client(), Topic: cfg.Topic, Group: cfg.Group, Join: r.join(),
		Start: cfg.Start, StartIsSet: cfg.startIsSet,
		Positions:     consumer.Positions{Keeper: r.keeper, Recovery: d.recovery(), Store: d.Store().Server},
		RewindCommand: rewind,
		Rule:          d.Consumer.Commit, Order: orders[d.Order].reading, Wait: r.wait(), Outcomes: d.outcomes(),
		// A store recognises finished work by itself, and a transaction's is not done before its commit.
		ListsFinished: d.Guarantee == AtLeastOnce && d.Dedupe.Store == nil,
		Retries:       consumer.Retries{Queue: r.queue, MaxAge: d.Retries.MaxAge, MaxBackoff: d.Retries.BackoffMax, MaxKeys: d.Retries.MaxKeys},
		Workers:       cfg.Workers, Limiter: r.limiter,
		Window: consumer.Limit{Records: d.Consumer.WindowRecords, Bytes: d.Consumer.WindowBytes}, MaxBatchBytes: d.Consumer.MaxBatchBytes,
		CommitInterval: d.Consumer.CommitInterval, Backoff: d.Consumer.RetryBackoff, MaxBackoff: d.Consumer.RetryBackoffMax,
		StuckAfter: d.Consumer.HandlerTimeout, ShutdownTimeout: cfg.ShutdownTimeout,
	}
}

func (h *Host) wait() func(*kgo.Record) time.Duration {
	var delay func(*kgo.Record) time.Duration
	if h.Definition.Consumer.Delay != 0 {
		delay = consumer.Delay(h.Config.Delay, h.Config.Log)
	}
	if o := h.newOpener(); o != nil && o.schemas != nil && o.once {
		return o.waitForSchemas(delay)
	}
	return delay
}

// outcomes lists the ways in which the service can finish a record, other than by
// handling it.
func (d Definition) outcomes() []consumer.Outcome {
	if !d.HasDeadLetters() {
		return []consumer.Outcome{consumer.Skipped}
	}
	switch d.Store().Method {
	case NoStore:
		return []consumer.Outcome{deadletter.Stored}
	case ByVersion:
		return []consumer.Outcome{deadletter.Stored, dedupe.Duplicate, dedupe.Parked}
	default:
		return []consumer.Outcome{deadletter.Stored, dedupe.Duplicate}
	}
}

// join returns how the consumer gets its partitions and makes its commits.
func (h *Host) join() consumer.Join {
	d, cfg := h.Definition, h.Config
	join := h.member(cfg.InstanceID)
	if d.Consumer.Balancer == BalancerManual {
		join = cfg.Partitions.Join
	}
	if !d.commitsInTransactions() {
		return join
	}
	transactions := h.transactions()
	transactions.Unfenced = d.Consumer.Balancer == BalancerManual
	return transactions.Wrap(join)
}

// member returns how to join a consumer group. Under BalancerManual only a replay does.
func (h *Host) member(instanceID string) consumer.Join {
	return consumer.Group{
		Balancing: balancers[h.Definition.Consumer.Balancer], InstanceID: instanceID,
		SessionTimeout: h.Config.SessionTimeout, RebalanceTimeout: h.Config.RebalanceTimeout,
	}.Join
}

func (h *Host) transactions() transaction.Config {
	d, cfg := h.Definition, h.Config
	return transaction.Config{
		Client: h.Client(), ID: d.transactionalID(cfg), Timeout: d.Transactions.Timeout,
		OutputTopics: h.writtenTopics(), MaxRecordBytes: d.Producer.MaxRecordBytes, Group: cfg.Group,
		Letters: d.Topics.DeadLetters, Block: d.Consumer.OnFailure == OnFailureBlock,
	}
}

// Lag returns how far the service's group is behind.
func (d Definition) Lag(ctx context.Context, cfg Config) (consumer.Lag, error) {
	var lags []consumer.Lag
	err := d.eachPermitted(ctx, cfg, acl.Lag, func(ctx context.Context, h *Host) error {
		lag, err := consumer.MeasureLag(ctx, h.Client(), h.Config.Topic, cfg.Group)
		lags = append(lags, lag)
		return err
	})
	return consumer.SumLags(lags), err
}
