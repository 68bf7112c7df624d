package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

// verifyThroughBrokerKills runs every profile on kafka. The first fault of each
// run is the kill of a broker, which restarts during those that follow.
func verifyThroughBrokerKills(t *testing.T, kafka *servers.Kafka, options func(specs.Spec) verify.Options) (totals []history.Totals) {
	// More runs at once would only starve each other on two cores.
	const together = 7
	var mu sync.Mutex
	for i, wave := range slices.Collect(slices.Chunk(append(everyProfile(), batches, onceRedis, onceProcessor), together)) {
		outage := &brokerOutage{broker: int32(i%len(kafka.Brokers) + 1), begun: make(chan struct{})}
		outage.awaited.Add(len(wave))
		var running sync.WaitGroup
		for p, s := range subjectsOf(t, wave) {
			running.Go(func() {
				arrive := sync.OnceFunc(outage.awaited.Done)
				defer arrive() // a run that fails, or is not selected, must not hold up the others
				t.Run(p, func(t *testing.T) {
					opts := options(s.spec)
					opts.Brokers, opts.First = kafka.Brokers, []fault.Fault{outage.fault(arrive)}
					result := s.run(t, opts)
					requireHeld(t, result)
					mu.Lock()
					defer mu.Unlock()
					totals = append(totals, result.Totals)
				})
			})
		}
		err := outage.cause(t.Context(), kafka)
		if running.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	requireNoScratchTopics(t, kafka)
	return totals
}

// requireNoScratchTopics is for brokers on which no run is under way.
func requireNoScratchTopics(t *testing.T, kafka *servers.Kafka) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	// Each broker hears of a deletion in its own time.
	err = await.Until(t.Context(), time.Minute, func(ctx context.Context) error {
		topics, err := kadm.NewClient(client).ListTopics(ctx)
		if left := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, verify.ScratchPrefix) }); len(left) > 0 {
			return fmt.Errorf("verify has left the topics %v", left)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func subjectsOf(t *testing.T, projects []project.Project) map[string]subject {
	built := map[string]subject{}
	for _, p := range projects {
		built[p.Name] = subjectOf(t, p)
	}
	return built
}

// A brokerOutage is one kill that several runs share.
type brokerOutage struct {
	broker  int32
	awaited sync.WaitGroup // the runs that have yet to get to it
	begun   chan struct{}
}

func (o *brokerOutage) fault(arrive func()) fault.Fault {
	return fault.Fault{Name: fmt.Sprint("kill -9 of broker ", o.broker), Inject: func(ctx context.Context, _ *fault.Stage) (string, error) {
		arrive()
		select {
		case <-o.begun:
		case <-ctx.Done():
		}
		return "", ctx.Err()
	}}
}

func (o *brokerOutage) cause(ctx context.Context, kafka *servers.Kafka) error {
	// Longer than broker.session.timeout.ms, so that its partitions get new leaders.
	const down = 8 * time.Second
	o.awaited.Wait()
	kafka.KillBrokers(o.broker)
	close(o.begun)
	time.Sleep(down)
	return kafka.Restore(ctx)
}
