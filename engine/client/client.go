// Package client makes a service's franz-go clients, with the options that all of them
// share. Start with [Config.New]. The package also reads the TLS and SASL settings, and
// tells a wrong setting from an outage when a connection fails.
package client

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kslog"

	"github.com/kgen/kgen/engine/env"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string
	Name    string // the client id that brokers log
	Log     *slog.Logger
	// EnvPrefix comes before the name of each of the service's environment variables.
	EnvPrefix string
	// Input is the topic that the client is for, if the service reads several.
	Input string
	// Security holds the TLS and SASL options, as the function [Security] returns them.
	Security []kgo.Opt
	// Defaults are options that Options may override.
	Defaults []kgo.Opt
	// Options returns the application's own options. It is called for each client.
	Options func() []kgo.Opt
	Writes  Writes
	// Losses, if set, counts the calls of ReportLoss.
	Losses *atomic.Int64
}

// Writes says how records are written. The zero value is the safest: every
// in-sync replica acknowledges, and retries neither repeat nor reorder.
type Writes struct {
	Partitioner kgo.Partitioner
	Compression kgo.CompressionCodec
	// Relaxed are options that weaken those defaults, for a service whose kgen.yaml turns
	// idempotence off.
	Relaxed []kgo.Opt
}

// retryInterval is both the pause between retries and the shortest time between
// metadata requests. With franz-go's defaults, traffic would resume only seconds after
// a new leader is elected.
const retryInterval = 250 * time.Millisecond

// New returns a client. The required options carry a guarantee, so they are applied
// after the application's.
func (c Config) New(required ...kgo.Opt) (*kgo.Client, error) {
	if len(c.Brokers) == 0 {
		return nil, errors.New(c.Var("KAFKA_BROKERS") + " is not set: give host:port of one or more brokers, separated by commas")
	}
	opts := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID(c.Name),
		kgo.WithLogger(quietLogger{kslog.New(c.Log.With("source", "franz-go"))}),
		kgo.MetadataMinAge(retryInterval),
		kgo.MetadataMaxAge(10 * time.Second), // how soon a new partition is noticed
		kgo.RetryBackoffFn(func(int) time.Duration { return retryInterval }),
	}
	opts = slices.Concat(opts, c.Security, c.Defaults)
	if c.Options != nil {
		opts = append(opts, c.Options()...)
	}
	opts = append(opts, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerBatchCompression(c.Writes.Compression))
	if c.Writes.Partitioner != nil {
		opts = append(opts, kgo.RecordPartitioner(c.Writes.Partitioner))
	}
	cl, err := kgo.NewClient(slices.Concat(opts, c.Writes.Relaxed, required)...)
	if err != nil {
		return nil, fmt.Errorf("check %s and the client options: %w", c.Var("KAFKA_BROKERS"), err)
	}
	// No later option can undo this one.
	if disabled, _ := cl.OptValue(kgo.DisableIdempotentWrite).(bool); disabled && c.Writes.Relaxed == nil {
		cl.Close()
		return nil, errors.New("remove kgo.DisableIdempotentWrite from the client options, and set producer.idempotent in kgen.yaml: the guarantee depends on it")
	}
	return cl, nil
}

// Var returns the full name of one of the service's environment variables, for a
// message that tells an operator what to change.
func (c Config) Var(name string) string { return c.EnvPrefix + name }

// ReportLoss logs and counts a loss of records.
func (c Config) ReportLoss(message string, attrs ...any) {
	if c.Losses != nil {
		c.Losses.Add(1)
	}
	c.Log.Error(message, attrs...)
}

// Silent turns off a client's log, for a caller that reports the client's errors
// itself.
func Silent() kgo.Opt { return kgo.WithLogger(kgo.BasicLogger(io.Discard, kgo.LogLevelNone, nil)) }

// ParseBrokers reads addresses separated by commas. The port may be left out.
func ParseBrokers(s string) ([]string, error) {
	brokers, err := env.List(s)
	if err != nil || slices.ContainsFunc(brokers, func(b string) bool { return !address.MatchString(b) }) {
		return nil, errors.New("want HOST:PORT of one or more brokers, separated by commas, with no scheme or user")
	}
	return brokers, nil
}

var address = regexp.MustCompile(`^([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?$`)

// quietLogger leaves out the client's info lines, which narrate every
// request of a rebalance, unless the service logs at level debug.
type quietLogger struct{ *kslog.Logger }

func (l quietLogger) Level() kgo.LogLevel {
	if level := l.Logger.Level(); level != kgo.LogLevelInfo {
		return level
	}
	return kgo.LogLevelWarn
}

// ForgetIfRecreated takes the error of a send, and reports whether the topic was
// deleted or created again. If so, it reports the loss and purges the topic from the
// client, which would otherwise never write to the new topic. Never call it from a
// produce callback.
func (c Config) ForgetIfRecreated(cl *kgo.Client, topic string, err error) bool {
	if !errors.Is(err, kerr.UnknownTopicID) {
		return false
	}
	c.ReportLoss("data loss: the topic was deleted or created again, and what was sent to it is gone", "topic", topic)
	cl.PurgeTopicsFromClient(topic)
	return true
}

// SkipSetting returns the environment variable, with its value, that dead-letters a
// record without running it.
func (c Config) SkipSetting(partition int32, offset int64) string {
	if c.Input != "" {
		return fmt.Sprintf("%s=%s:%d:%d", c.Var("KAFKA_SKIP"), c.Input, partition, offset)
	}
	return fmt.Sprintf("%s=%d:%d", c.Var("KAFKA_SKIP"), partition, offset)
}
