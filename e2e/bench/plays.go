package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/bench/work"
)

// drain is valid if the contestant handles every record and commits the last.
func drain(ctx context.Context, t *trial) (report.Sample, error) {
	if t.contestant.offline {
		return t.race(ctx, nil)
	}
	return t.race(ctx, t.committedAll)
}

// produce is valid if the topic ends up with as many records as were sent.
func produce(ctx context.Context, t *trial) (report.Sample, error) {
	sample, err := t.race(ctx, func(ctx context.Context) error { return t.holds(ctx, t.job.Records, t.job.Topic) })
	if err != nil {
		return sample, err
	}
	bytes, err := t.topicBytes(ctx, t.job.Topic)
	sample.StoredBytes = float64(bytes) / float64(t.job.Records)
	return sample, err
}

// process is valid if, after a drain, a reader of committed outputs sees each
// deposit once.
func process(ctx context.Context, t *trial) (report.Sample, error) {
	if err := t.createTopic(ctx, t.job.Output, t.row.load.partitions); err != nil {
		return report.Sample{}, err
	}
	sample, err := drain(ctx, t)
	if err != nil {
		return sample, err
	}
	return sample, t.checkOutputs(ctx, t.job.Output)
}

func (t *trial) committedAll(ctx context.Context) error {
	commits, err := t.admin.FetchOffsets(ctx, t.job.Group)
	if err != nil {
		return err
	}
	for _, topic := range t.contestant.topics(t.job.Topic) {
		ends, err := t.ends(ctx, topic)
		if err != nil {
			return err
		}
		for partition, end := range ends {
			if commit, _ := commits.Lookup(topic, partition); end > 0 && commit.At != end {
				return fmt.Errorf("partition %d of %s is committed at %d, and ends at %d", partition, topic, commit.At, end)
			}
		}
	}
	return nil
}

// checkOutputs returns nil if a reader of the topic's committed records sees each deposit once.
func (t *trial) checkOutputs(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	ends, err := t.ends(ctx, topic)
	if err != nil {
		return err
	}
	// A partition's last record may be a transaction's marker.
	reader, err := kgo.NewClient(kgo.SeedBrokers(t.job.Brokers...), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer reader.Close()

	maps.DeleteFunc(ends, func(_ int32, end int64) bool { return end == 0 })
	outputs := newTally(t.job)
	for len(ends) > 0 {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read the outputs, after %d of them: %w", outputs.count, err)
		}
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
			if r.Attrs.IsControl() {
				continue
			}
			if err := outputs.add(r.Value); err != nil {
				return err
			}
		}
	}
	return outputs.complete()
}

// A tally checks that some values are each of a job's deposits once.
type tally struct {
	job   work.Job
	seen  []bool
	count int
}

func newTally(job work.Job) *tally { return &tally{job: job, seen: make([]bool, job.Records+1)} }

func (t *tally) add(value []byte) error {
	var d work.Deposit
	if json.Unmarshal(value, &d) != nil || d.Amount < 1 || d.Amount > int64(t.job.Records) || d != t.job.Deposit(d.Amount) {
		return fmt.Errorf("output %q is none of the deposits", value)
	}
	if t.seen[d.Amount] {
		return fmt.Errorf("output %s was committed twice", value)
	}
	t.seen[d.Amount] = true
	t.count++
	return nil
}

func (t *tally) complete() error {
	if t.count != t.job.Records {
		return fmt.Errorf("%d of %d outputs were committed", t.count, t.job.Records)
	}
	return nil
}
