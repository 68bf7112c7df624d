package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/kgen/kgen/e2e/bench/report"
)

// setAsideFailing is valid if the contestant handles the healthy keys' records and commits the
// whole topic, with exactly the other records waiting.
func setAsideFailing(ctx context.Context, t *trial) (report.Sample, error) {
	if t.job.Failing == 0 {
		return drain(ctx, t)
	}
	return t.race(ctx, func(ctx context.Context) error {
		if err := t.committedAll(ctx); err != nil {
			return err
		}
		return t.waits(ctx, t.job.Waiting())
	})
}

// drainWaiting has one process set records aside, and then times another, for which their
// keys work. It is valid if that handles them all and none still waits. The peak of memory
// is the higher of the two.
func drainWaiting(ctx context.Context, t *trial) (report.Sample, error) {
	filling, err := setAsideFailing(ctx, t)
	if err != nil {
		return filling, err
	}
	if err := execute(t.cmd(ctx, "retries", "now", "--all")); err != nil {
		return filling, err
	}
	t.job.Recovered = true
	draining, err := t.race(ctx, func(ctx context.Context) error { return t.waits(ctx, 0) })
	draining.PeakMiB = max(filling.PeakMiB, draining.PeakMiB)
	return draining, err
}

// waits returns nil if retries list shows exactly so many records.
func (t *trial) waits(ctx context.Context, want int) error {
	list, err := t.cmd(ctx, "retries", "list").Output()
	if err != nil {
		return fmt.Errorf("retries list: %w", err)
	}
	got := 0
	for line := range bytes.Lines(list) {
		var key struct {
			Records int `json:"records"`
		}
		if err := json.Unmarshal(line, &key); err != nil {
			return fmt.Errorf("retries list printed %q: %w", line, err)
		}
		got += key.Records
	}
	if got != want {
		return fmt.Errorf("%d records wait, not %d", got, want)
	}
	return nil
}
