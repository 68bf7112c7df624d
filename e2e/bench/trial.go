package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/bench/work"
	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

const (
	// runLimit is how long a contestant may take over its records.
	runLimit = 5 * time.Minute
	// settleLimit is how long servers may take to show what was done.
	settleLimit = 30 * time.Second
)

// A trial is one run of one contestant.
type trial struct {
	*stage
	row        row
	contestant contestant
	command    []string
	job        work.Job
	dir        string
}

// cmd returns the contestant's command. It inherits no variable, so that
// nothing in the caller's shell changes a setting.
func (t *trial) cmd(ctx context.Context, args ...string) *exec.Cmd {
	job, _ := json.Marshal(t.job) // it holds nothing that can fail
	cmd := exec.CommandContext(ctx, t.command[0], slices.Concat(t.command[1:], args)...)
	cmd.Dir = t.dir
	cmd.Env = []string{
		work.JobVar + "=" + string(job),
		"KAFKA_BROKERS=" + strings.Join(t.job.Brokers, ","),
		"KAFKA_OUTPUT_TOPIC=" + t.job.Output,
		"KAFKA_GROUP=" + t.job.Group,
		"SPOOL_DIR=" + filepath.Join(t.dir, "spool"),
		"LOG_LEVEL=warn",
	}
	if topics := t.contestant.topics(t.job.Topic); len(topics) == 1 {
		cmd.Env = append(cmd.Env, "KAFKA_TOPIC="+t.job.Topic)
	} else {
		for i, topic := range topics {
			cmd.Env = append(cmd.Env, "KAFKA_TOPIC_"+strings.ToUpper(inputName(i))+"="+topic)
		}
	}
	if t.row.load.format != nil {
		cmd.Env = append(cmd.Env, "SCHEMA_REGISTRY_URL="+t.job.Registry)
	}
	if t.job.Workers > 0 {
		cmd.Env = append(cmd.Env, "WORKERS="+strconv.Itoa(t.job.Workers))
	}
	if t.job.Failing > 0 {
		// Its second process then need not wait for the session of the first to end.
		cmd.Env = append(cmd.Env, "KAFKA_INSTANCE_ID=only")
	}
	if t.contestant.traced {
		cmd.Env = append(cmd.Env, t.tracingVariables()...)
	}
	switch t.row.store {
	case postgresStore:
		cmd.Env = append(cmd.Env, "DATABASE_URL="+t.job.Database)
	case redisStore:
		cmd.Env = append(cmd.Env, "REDIS_URL="+t.job.Database)
	}
	return cmd
}

// prepare does what the contestant needs done once, and returns the arguments
// that then run it.
func (t *trial) prepare(ctx context.Context) ([]string, error) {
	if !t.contestant.generated() {
		return nil, nil
	}
	if t.row.store == postgresStore {
		if err := execute(t.cmd(ctx, "migrate")); err != nil {
			return nil, err
		}
	}
	return []string{"run"}, execute(t.cmd(ctx, "topics", "apply"))
}

// race runs the contestant until it has counted every record and, if settled is
// set, until that holds too. Then it kills it: no one is timed stopping.
func (t *trial) race(ctx context.Context, settled func(context.Context) error) (report.Sample, error) {
	args, err := t.prepare(ctx)
	if err != nil {
		return report.Sample{}, err
	}
	reports, stdout, err := os.Pipe()
	if err != nil {
		return report.Sample{}, err
	}
	defer reports.Close()
	cmd := t.cmd(ctx, args...)
	cmd.Stdout = stdout
	process, err := proc.Start(cmd, filepath.Join(t.dir, "log"))
	_ = stdout.Close() // so that the pipe ends when the contestant does
	if err != nil {
		return report.Sample{}, err
	}
	defer process.Kill()

	var done work.Report
	if err := errors.Join(reports.SetReadDeadline(time.Now().Add(runLimit)), json.NewDecoder(reports).Decode(&done)); err != nil {
		return report.Sample{}, fmt.Errorf("it did not count all its records (%w), and logged:\n%s", err, process.Tail(20))
	}
	if settled != nil {
		if err := await.Until(ctx, settleLimit, settled); err != nil {
			return report.Sample{}, fmt.Errorf("%w; it logged:\n%s", err, process.Tail(20))
		}
	}
	resident, err := proc.PeakMemory(process.PID())
	if err != nil {
		return report.Sample{}, fmt.Errorf("%w; it logged:\n%s", err, process.Tail(20))
	}

	peak := float64(resident) / (1 << 20)
	sample := report.Sample{CPUMicros: done.CPU.Seconds() * 1e6 / float64(done.Records), PeakMiB: peak}
	switch t.row.unit {
	case report.Latency:
		sample.Value = done.P99.Seconds() * 1e3
	case report.Memory:
		sample.Value, sample.PeakMiB = peak, 0
	case report.Seconds:
		sample.Value = done.Elapsed.Seconds()
	default:
		sample.Value = float64(done.Records) / done.Elapsed.Seconds()
	}
	return sample, nil
}
