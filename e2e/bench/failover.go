package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

// trickleInterval is how often each partition gets a record during a failover.
const trickleInterval = 50 * time.Millisecond

// failover kills one of two instances, and times how long the other takes to
// handle a record of every partition. It goes by the starter's log.
func failover(ctx context.Context, t *trial) (report.Sample, error) {
	args, err := t.prepare(ctx)
	if err != nil {
		return report.Sample{}, err
	}
	sender, err := kgo.NewClient(kgo.SeedBrokers(t.job.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return report.Sample{}, err
	}
	defer sender.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go t.trickle(ctx, sender)

	var survivor, victim instance
	for name, in := range map[string]*instance{"survivor": &survivor, "victim": &victim} {
		cmd := t.cmd(ctx, args...)
		cmd.Env = append(cmd.Env, "LOG_LEVEL=info")
		in.log = filepath.Join(t.dir, name)
		if in.Process, err = proc.Start(cmd, in.log); err != nil {
			return report.Sample{}, err
		}
		defer in.Kill()
	}
	// Once both have handled a record, the partitions are shared out.
	for _, in := range []instance{survivor, victim} {
		if _, err := in.awaitPartitions(ctx, 1, time.Time{}); err != nil {
			return report.Sample{}, err
		}
	}
	killed := time.Now()
	victim.Kill()
	moved, err := survivor.awaitPartitions(ctx, int(t.row.load.partitions), killed)
	return report.Sample{Value: moved.Sub(killed).Seconds()}, err
}

// trickle sends to every partition until ctx ends. Sends that fail show as a
// partition that is never handled.
func (t *trial) trickle(ctx context.Context, sender *kgo.Client) {
	ticks := time.Tick(trickleInterval)
	for n := int64(1); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		for partition := range t.row.load.partitions {
			record := newRecord(t.job.Topic, t.job.Deposit(n), "")
			record.Partition = partition
			sender.Produce(ctx, record, nil)
			n++
		}
	}
}

type instance struct {
	*proc.Process
	log string
}

// awaitPartitions returns when the instance had first handled records of so
// many partitions, counting from since.
func (in instance) awaitPartitions(ctx context.Context, want int, since time.Time) (when time.Time, err error) {
	err = await.Until(ctx, runLimit, func(context.Context) error {
		text, err := os.ReadFile(in.log)
		if err != nil || in.Exited() {
			return await.Hopeless(errors.Join(err, fmt.Errorf("an instance ended:\n%s", in.Tail(20))))
		}
		handled := map[int32]bool{}
		for line := range bytes.Lines(text) {
			var entry struct {
				Time      time.Time
				Msg       string
				Partition int32
			}
			if json.Unmarshal(line, &entry) != nil || entry.Msg != "handled" || entry.Time.Before(since) {
				continue
			}
			if handled[entry.Partition] = true; len(handled) == want {
				when = entry.Time
				return nil
			}
		}
		return fmt.Errorf("an instance has handled records of %d partitions, not %d", len(handled), want)
	})
	return when, err
}
