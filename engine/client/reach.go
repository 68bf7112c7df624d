package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrRefused marks an error in connecting that is no outage: a password, a
// certificate or a protocol is wrong.
var ErrRefused = errors.New("cannot connect to Kafka")

// accessTimeout is how long an outage can delay a start.
const accessTimeout = 5 * time.Second

// CheckAccess returns an error if the brokers refuse this configuration. If they are
// unreachable, it returns nil, as a service must be able to start in an outage.
func (c Config) CheckAccess(ctx context.Context) error {
	outage, err := c.try(ctx)
	if outage != nil && ctx.Err() == nil {
		c.Log.Warn("starting without the brokers of "+c.Var("KAFKA_BROKERS"), "error", outage)
	}
	return err
}

// AwaitAccess waits for the brokers until ctx ends, and returns an error if they
// refuse this configuration.
func (c Config) AwaitAccess(ctx context.Context) error {
	for {
		outage, err := c.try(ctx)
		if outage == nil || ctx.Err() != nil {
			return err
		}
		c.Log.Warn("waiting for the brokers of "+c.Var("KAFKA_BROKERS"), "brokers", c.Brokers, "error", outage)
		if !Sleep(ctx, 2*time.Second) {
			return nil
		}
	}
}

// try connects once. It returns an outage if no broker answers, and an err if the
// configuration is at fault.
func (c Config) try(ctx context.Context) (outage, err error) {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	cl, err := c.New(kgo.WithContext(ctx), Silent())
	if err != nil {
		return nil, err
	}
	defer cl.Close()
	if err = c.Reach(ctx, cl); errors.Is(err, ErrRefused) {
		return nil, err
	}
	return err, nil
}

// Reach returns nil as soon as one of the client's seed brokers answers. It asks
// them all at once, so that a silent one cannot use up the time that ctx allows.
func (c Config) Reach(ctx context.Context, cl *kgo.Client) error {
	seeds := cl.SeedBrokers()
	answers := make(chan error, len(seeds))
	for _, seed := range seeds {
		go func() { answers <- c.probe(ctx, seed) }()
	}
	var refusal, outage error
	for range seeds {
		select {
		case err := <-answers:
			switch {
			case err == nil:
				return nil
			case errors.Is(err, ErrRefused):
				refusal = err
			default:
				outage = cmp.Or(outage, err)
			}
		case <-ctx.Done():
			outage = cmp.Or(outage, ctx.Err())
		}
	}
	addrs, _ := cl.OptValue(kgo.SeedBrokers).([]string)
	return cmp.Or(refusal, fmt.Errorf("no broker answers at %s: %w", strings.Join(addrs, ","), outage))
}

// probeAttempts is more than one because a broker that refuses a client also closes the
// connection, and the client may notice that before it reads the reason.
const probeAttempts = 3

func (c Config) probe(ctx context.Context, seed *kgo.Broker) (err error) {
	for range probeAttempts {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
		if _, err = seed.Request(ctx, request); err == nil || ctx.Err() != nil {
			return err
		}
		if advice := adviceFor(err); advice != "" {
			return fmt.Errorf("%w: %s (%w)", ErrRefused, c.withPrefix(advice), err)
		}
		if _, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err); hungUp {
			return cmp.Or(c.demandsSASL(ctx, seed), err)
		}
	}
	return err
}

// demandsSASL returns an error if the broker closed the connection because it requires
// SASL. A proxy closes connections the same way in an outage, but only a broker goes on
// to list its mechanisms.
func (c Config) demandsSASL(ctx context.Context, seed *kgo.Broker) error {
	for range probeAttempts { // the first may be given the connection that is closing
		resp, err := kmsg.NewPtrSASLHandshakeRequest().RequestWith(ctx, seed)
		if err == nil && resp.ErrorCode == kerr.UnsupportedSaslMechanism.Code {
			return fmt.Errorf("%w: the brokers require SASL: set %s to one of %v, with %s", ErrRefused,
				c.Var("KAFKA_SASL_MECHANISM"), resp.SupportedMechanisms, c.withPrefix("KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD"))
		}
		if err == nil || !Sleep(ctx, 50*time.Millisecond) {
			break
		}
	}
	return nil
}

// withPrefix adds the service's prefix to each KAFKA_ variable that a message names.
func (c Config) withPrefix(sentence string) string {
	return strings.ReplaceAll(sentence, "KAFKA_", c.Var("KAFKA_"))
}

// adviceFor says how to fix an error in connecting. It returns "" for an error that an
// outage could have caused.
func adviceFor(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "the brokers reject the credentials: check KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD"
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the brokers do not offer this KAFKA_SASL_MECHANISM"
	case errors.Is(err, kerr.IllegalSaslState):
		return "this port takes no SASL: check KAFKA_BROKERS, or remove the KAFKA_SASL_ variables"
	case untrusted:
		return "the broker's certificate is not trusted: check KAFKA_TLS_CA and KAFKA_TLS_SERVER_NAME"
	case notTLS:
		return "this port does not speak TLS: check KAFKA_BROKERS and KAFKA_TLS"
	case netErr != nil && netErr.Op == "remote error" && !strings.Contains(err.Error(), "internal error"): // a TLS alert
		return "the brokers reject the TLS handshake: check KAFKA_TLS_CERT and KAFKA_TLS_KEY"
	case strings.Contains(err.Error(), "tls alert"): // the client has no type for it
		return "this port requires TLS: set KAFKA_TLS=true"
	}
	return ""
}
