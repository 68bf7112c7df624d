package consumer_test

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestBusyWorkersSlowPollingButNeverStopIt(t *testing.T) {
	const backlog = 7000
	b, cfg := setUp(t, 1, backlog)
	spy, release := new(clientSpy), make(chan struct{})
	cfg.Window.Records, cfg.Client.Options = 6000, func() []kgo.Opt { return []kgo.Opt{kgo.WithHooks(spy)} }
	run(t, cfg, func(ctx context.Context, _ *consumer.Attempt) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	brokertest.Eventually(t, "the window to fill", func() bool {
		cl := spy.Load()
		return cl != nil && len(cl.PauseFetchPartitions(nil)[topic]) == 1
	})
	close(release)
	b.AwaitCommit(group, topic, 0, backlog)
}
