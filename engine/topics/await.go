package topics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
)

// Await waits for the brokers until ctx ends, and returns an error if they
// refuse the service, or answer that a topic is missing. A consumer would
// otherwise wait in silence.
func Await(ctx context.Context, cfg client.Config, topics ...string) error {
	if err := cfg.AwaitAccess(ctx); err != nil {
		return err
	}
	cl, err := cfg.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	for _, topic := range topics {
		if err := await(ctx, cfg, kadm.NewClient(cl), topic); err != nil {
			return err
		}
	}
	return nil
}

func await(ctx context.Context, cfg client.Config, admin *kadm.Client, topic string) error {
	for misses := 0; ; {
		pause := 500 * time.Millisecond
		switch err := lookUp(ctx, admin, topic); {
		case err == nil, ctx.Err() != nil:
			return nil
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			if misses++; misses > 4 { // a topic just created takes a moment to appear
				return fmt.Errorf("topic %s does not exist: create it with `%s topics apply`", topic, cfg.Name)
			}
		case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.InvalidTopicException), errors.Is(err, kerr.SaslAuthenticationFailed):
			return fmt.Errorf("topic %s: %w", topic, err)
		default:
			cfg.Log.Warn("waiting for the brokers of "+cfg.Var("KAFKA_BROKERS"), "brokers", cfg.Brokers, "error", err)
			pause = 2 * time.Second
		}
		if !client.Sleep(ctx, pause) {
			return nil
		}
	}
}
