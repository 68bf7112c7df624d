package cluster

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/retry"
)

// Waiting counts the records of the topics that wait in the group's retry topics.
func (c *Cluster) Waiting(ctx context.Context, group string, topics ...string) (records int64, _ error) {
	cfg := client.Config{Brokers: c.Brokers, Name: clientID, Security: c.access, Log: slog.New(slog.DiscardHandler)}
	for _, topic := range topics {
		keys, err := retry.Topic{}.Waiting(ctx, cfg, topic, group)
		if err != nil {
			return 0, fmt.Errorf("listing the waiting records of %s: %w", topic, err)
		}
		for _, k := range keys {
			records += int64(k.Records)
		}
	}
	return records, nil
}
