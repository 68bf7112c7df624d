package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/kgen/kgen/e2e/bench/report"
	"github.com/kgen/kgen/e2e/bench/work"
)

// A row is one kind of work, and those who compete at it.
type row struct {
	name, title string
	unit        report.Unit
	load        load
	store       storeKind
	// play makes one run, and fails unless the work was really done.
	play        func(context.Context, *trial) (report.Sample, error)
	contestants []contestant
	targets     []report.Target
}

// load is what a row's topic holds, and how it is handled.
type load struct {
	partitions    int32
	keys, records int
	format        *format // of the values, if they are not plain JSON
	// preloaded topics are filled once and read by every run. Otherwise each
	// run has an empty one.
	preloaded bool
	sleep     time.Duration // the longest that a record's work takes
	rate      int           // records sent a second, if that is limited
	warmup    float64       // the share of the records that is not timed
}

type contestant struct {
	name    string
	program program
	records int // in place of the row's, so that every run takes about as long
	workers int // in place of the program's default
	// failing keys return an error, which asks for a retry after deferral if that is set.
	failing  int
	deferral time.Duration
	padding  int // bytes added to each record
	// compressible padding comes to almost nothing, under zstd.
	compressible bool
	partitions   int32   // in place of the row's
	keys         int     // likewise
	leaders      []int32 // of each partition, where the row places them itself
	traced       bool    // it samples 1% of its traces
	offline      bool    // it does without Kafka
}

// generated reports whether some kgen wrote the contestant.
func (c contestant) generated() bool {
	_, is := c.program.(service)
	return is
}

// topics returns the names of the contestant's inputs in Kafka, given the job's topic.
func (c contestant) topics(base string) []string {
	s, _ := c.program.(service)
	if s.inputs == 0 {
		return []string{base}
	}
	topics := make([]string, s.inputs)
	for i := range topics {
		topics[i] = base + "." + inputName(i)
	}
	return topics
}

// fewestRecords is the floor under -scale.
const fewestRecords = 100

func (r row) records(c contestant, scale float64) int {
	records := cmp.Or(c.records, r.load.records)
	if records == 0 {
		return 0
	}
	return max(fewestRecords, int(float64(records)*scale))
}

// run lets the contestants take turns, so that a change in the machine's speed
// falls on all alike. Each round begins with a different one.
func (r row) run(ctx context.Context, s *stage, b *builder, opts options) (_ report.Row, err error) {
	result := report.Row{Name: r.name, Title: r.title, Unit: r.unit, Setting: s.setting(r.store), Targets: r.targets}
	for _, c := range r.contestants {
		generator, _ := c.program.(service)
		result.Entries = append(result.Entries, report.Entry{Name: c.name, Generated: c.generated() && !generator.release, Records: r.records(c, opts.scale)})
	}
	in := inputs{stage: s, format: r.load.format, prefix: scratchName(), loaded: map[string]bool{}}
	defer func() { err = errors.Join(err, s.deleteTopics(ctx, in.prefix)) }()
	if in.format != nil {
		if in.schema, err = in.format.starterSchema(ctx, b); err != nil {
			return result, err
		}
	}

	var trials []trial
	for i, c := range r.contestants {
		t := trial{stage: s, row: r, contestant: c, job: work.Job{
			Brokers: s.kafka.Brokers, Registry: s.registry.URL(), Records: result.Entries[i].Records, Keys: cmp.Or(c.keys, r.load.keys),
			Workers: c.workers, Sleep: r.load.sleep, Rate: r.load.rate, Failing: c.failing, Deferral: c.deferral,
		}}
		t.job.Warmup = max(1, int(float64(t.job.Records)*r.load.warmup))
		if t.command, err = c.program.build(ctx, b); err != nil {
			return result, err
		}
		if r.load.preloaded && !c.offline {
			if t.job.Topic, err = in.topic(ctx, t.job, cmp.Or(c.partitions, r.load.partitions), c); err != nil {
				return result, fmt.Errorf("load the input of %s: %w", c.name, err)
			}
		}
		trials = append(trials, t)
	}

	for round := range opts.runs {
		for turn := range trials {
			i := (round + turn) % len(trials)
			t, entry := trials[i], &result.Entries[i]
			if opts.profile != "" && t.contestant.generated() {
				t.job.Profile = filepath.Join(opts.profile, fmt.Sprintf("%s.%s.%d.pprof", r.name, entry.Name, round+1))
			}
			sample, err := t.run(ctx, b.dir)
			if err != nil {
				return result, fmt.Errorf("%s, run %d: %w", entry.Name, round+1, err)
			}
			log.Printf("%s %d/%d %s: %.1f %s", r.name, round+1, opts.runs, entry.Name, sample.Value, r.unit)
			entry.Samples = append(entry.Samples, sample)
		}
	}
	return result, nil
}

// run gives the trial a group, a folder and whatever topics it lacks, plays it,
// and removes them.
func (t trial) run(ctx context.Context, dir string) (_ report.Sample, err error) {
	t.job.Group = scratchName()
	t.job.Output = t.job.Group + ".out"
	t.dir = filepath.Join(dir, t.job.Group)
	if err := os.Mkdir(t.dir, 0o755); err != nil {
		return report.Sample{}, err
	}
	defer func() { err = errors.Join(err, t.deleteTopics(ctx, t.job.Group), os.RemoveAll(t.dir)) }()
	if !t.row.load.preloaded {
		t.job.Topic = t.job.Group + ".in"
		if err := t.createTopic(ctx, t.job.Topic, t.row.load.partitions); err != nil {
			return report.Sample{}, err
		}
	}
	return t.row.play(ctx, &t)
}

// scratchName returns a name that nothing else on a server has.
func scratchName() string { return "bench-" + rand.Text()[:12] }
