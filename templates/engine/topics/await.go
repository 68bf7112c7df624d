package topics

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/templates/engine/client"
)

// Await waits for the brokers for as long as it takes, and returns an error if
// they don't have the topic. A consumer would otherwise wait in silence.
func Await(ctx context.Context, cfg client.Config, topic string) error {
	cl, err := cfg.New()
	if err != nil {
		return err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)
	for misses := 0; ; {
		pause := 500 * time.Millisecond
		switch err := lookUp(ctx, admin, topic); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			if misses++; misses > 4 { // a topic just created takes a moment to appear
				return fmt.Errorf("topic %s does not exist: create it with `%s topics apply`", topic, cfg.Name)
			}
		case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.InvalidTopicException), errors.Is(err, kerr.SaslAuthenticationFailed):
			return fmt.Errorf("topic %s: %w", topic, err)
		default:
			cfg.Log.Warn("waiting for the brokers of KAFKA_BROKERS", "brokers", cfg.Brokers, "error", err)
			pause = 2 * time.Second
		}
		if !client.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
