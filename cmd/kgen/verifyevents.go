package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/events"
	"github.com/kgen/kgen/internal/verify/events/eventfile"
)

// eventFlags are those of verify --events.
type eventFlags struct {
	file, format, keyField, idField, sql string
	ignore                               []string
}

// onlyWithEvents are the flags that mean nothing without --events.
var onlyWithEvents = []string{"events-format", "key-field", "id-field", "sql", "ignore"}

func (f *eventFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "events", "", "run your own handler on the events in this `FILE` of JSON lines; its calls are real")
	flags.StringVar(&f.format, "events-format", "", "with --events, the `FORMAT` of every line: values or records (default: each line's fields say)")
	flags.StringVar(&f.keyField, "key-field", "", "with --events, take each missing key from this JSON `FIELD`")
	flags.StringVar(&f.idField, "id-field", "", "with --events, take each missing id from this JSON `FIELD`")
	flags.StringVar(&f.sql, "sql", "", "with --events, run this SQL `FILE` in the scratch database after the migrations")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "with --events, do not compare these tables or fields (`NAME`,...), such as orders.attempt")
}

func (f *eventFlags) check(flags *pflag.FlagSet) error {
	if !flags.Changed("events") {
		for _, name := range onlyWithEvents {
			if flags.Changed(name) {
				return fmt.Errorf("--%s is for a run on your own events: give --events FILE too", name)
			}
		}
		return nil
	}
	switch format := eventfile.Format(f.format); {
	case f.file == "":
		return errors.New("--events is empty: give a file with an event on each line")
	case flags.Changed("brokers"):
		return errors.New("--events runs your program under its real topic names, and so only on the embedded broker: leave --brokers out")
	case flags.Changed("report"):
		return errors.New("--events has no timeline for --report: leave that out, and use --json to keep the result")
	case format != "" && format != eventfile.Values && format != eventfile.Records:
		return fmt.Errorf("--events-format is %q: give values or records", f.format)
	}
	return nil
}

func runVerifyEvents(cmd *cobra.Command, dir string, common verify.Options, f eventFlags) error {
	ctx, progress, stop := beginVerify(cmd)
	defer stop()
	opts := events.Options{File: f.file, Env: os.Environ(), Seed: common.Seed, Rounds: common.Rounds, Ignore: f.ignore, Progress: progress}
	result, err := verifyEvents(ctx, dir, opts, f)
	if result == nil {
		return err
	}
	return endVerify(cmd, report.VerifiedEvents(result, f.repeatCommand(cmd.Flags(), dir, common)), result.Verdict, err)
}

func verifyEvents(ctx context.Context, dir string, opts events.Options, f eventFlags) (*events.Result, error) {
	spec, err := generator.Load(dir)
	if err == nil {
		err = events.Check(spec)
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(f.file)
	if err != nil {
		return nil, fmt.Errorf("--events: %w", err)
	}
	defer file.Close()
	reading := eventfile.Options{Format: eventfile.Format(f.format), KeyField: event.Field(f.keyField), IDField: event.Field(f.idField)}
	if opts.Events, err = eventfile.Read(file, spec, reading); err != nil {
		return nil, fmt.Errorf("%s: %w", f.file, err)
	}
	if f.sql != "" {
		script, err := os.ReadFile(f.sql)
		if err != nil {
			return nil, fmt.Errorf("--sql: %w", err)
		}
		opts.SQL = string(script)
	}
	if err := verify.Check(spec, opts.Env); err != nil {
		return nil, err
	}

	opts.Progress(events.Warning)
	opts.Progress(fmt.Sprintf("building %s; the seed is %d", spec.Name, opts.Seed))
	subject, err := events.Build(ctx, dir, spec)
	if err != nil {
		return nil, err
	}
	result, err := subject.Run(ctx, opts)
	return result, errors.Join(err, subject.Close())
}

func (f *eventFlags) repeatCommand(flags *pflag.FlagSet, dir string, common verify.Options) string {
	words := []string{"kgen", "verify", dir, "--events", f.file, "--seed", strconv.FormatUint(common.Seed, 10)}
	for _, name := range append([]string{"rounds"}, onlyWithEvents...) {
		if flags.Changed(name) && name != "ignore" {
			words = append(words, "--"+name, flags.Lookup(name).Value.String())
		}
	}
	for _, name := range f.ignore {
		words = append(words, "--ignore", name)
	}
	return shellquote.Join(words...)
}
