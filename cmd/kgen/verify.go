package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/report"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/timeline"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [DIR]",
		Short: "Crash a project's service, and check that it keeps its guarantee",
		Long: `Crash a project's service, and check that it keeps its guarantee.

It builds the project's own wiring and settings with a probe in place of your
handler, runs that under load, injects faults and judges what happened. It
writes nothing in the project.

By default it uses an embedded broker. With --brokers it makes scratch topics
and a group there, and removes them. A project with Postgres or MySQL needs
DATABASE_URL, where it does the same with a schema. REDIS_URL is optional.

With --events it runs your own program and handler on your events, on the
embedded broker and in a scratch database, and compares runs under faults with
undisturbed ones. Whatever else your handler calls gets real requests.

It exits with 1 if the guarantee was violated, and with 2 if it could not run
or a fault never fired.`,
		Example: `  kgen verify orders
  kgen verify --brokers localhost:9092 --report verify.html
  kgen verify orders --events events.jsonl`,
		Args:              optionalDir,
		ValidArgsFunction: completeDir,
	}
	var opts verify.Options
	flags := cmd.Flags()
	flags.StringSliceVar(&opts.Brokers, "brokers", nil, "use this Kafka cluster (`HOST:PORT`,...) in place of the embedded broker")
	flags.Uint64Var(&opts.Seed, "seed", 0, "repeat the schedule of faults of the run with this seed `N` (default random)")
	flags.IntVar(&opts.Rounds, "rounds", 1, "inject every fault `N` times")
	page := flags.String("report", "", "also write a timeline to this HTML `FILE`")
	var own eventFlags
	own.declare(flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := own.check(flags); err != nil {
			return err
		}
		switch {
		case flags.Changed("brokers") && len(opts.Brokers) == 0:
			return errors.New("--brokers is empty: give HOST:PORT, or leave it out to use the embedded broker")
		case opts.Rounds < 1:
			return fmt.Errorf("--rounds is %d: give 1 or more", opts.Rounds)
		case flags.Changed("report"):
			if err := timeline.CheckPath(*page); err != nil {
				return fmt.Errorf("--report: %w", err)
			}
		}
		if !flags.Changed("seed") {
			opts.Seed = rand.Uint64N(1_000_000)
		}
		if own.file != "" {
			return runVerifyEvents(cmd, dirOr(args, "."), opts, own)
		}
		return runVerify(cmd, dirOr(args, "."), opts, *page)
	}
	return cmd
}

// beginVerify returns a context that a signal ends, and the function that prints progress.
func beginVerify(cmd *cobra.Command) (ctx context.Context, progress func(string), stop func()) {
	ctx, stop = interruptible(cmd)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the clean-up
	// Without this, a closed pipe or terminal would end kgen before the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)

	began := time.Now()
	return ctx, func(step string) { cmd.PrintErrf("%5.1fs  %s\n", time.Since(began).Seconds(), step) }, stop
}

func runVerify(cmd *cobra.Command, dir string, opts verify.Options, page string) error {
	ctx, progress, stop := beginVerify(cmd)
	defer stop()
	opts.Env, opts.Progress = os.Environ(), progress
	result, err := verifyProject(ctx, dir, opts)
	if result == nil {
		return err
	}

	verification := report.Verified(result, repeatCommand(dir, opts))
	if page != "" {
		err = errors.Join(err, timeline.Write(page, verification))
	}
	return endVerify(cmd, verification, result.Verdict, err)
}

// endVerify shows a report, and any error that came after the verdict.
func endVerify(cmd *cobra.Command, r report.Report, verdict verify.Verdict, err error) error {
	if shown := showFinding(cmd, r, verdict == verify.Violated); err == nil && verdict != verify.Incomplete {
		return shown
	}
	// The report is out, and with --json it must stay the only object.
	if err != nil {
		cmd.PrintErr(report.Failed(err).Text())
	}
	if verdict == verify.Violated {
		return exitStatus(exitFinding)
	}
	return exitStatus(exitBadInput)
}

func verifyProject(ctx context.Context, dir string, opts verify.Options) (*verify.Result, error) {
	spec, err := generator.Load(dir)
	if err == nil {
		err = verify.Check(spec, opts.Env)
	}
	if err != nil {
		return nil, err
	}
	opts.Progress(fmt.Sprintf("building %s with the probe; the seed is %d", spec.Name, opts.Seed))
	subject, err := verify.Build(ctx, dir, spec)
	if err != nil {
		return nil, err
	}
	result, err := subject.Run(ctx, opts)
	return result, errors.Join(err, subject.Close())
}

func repeatCommand(dir string, opts verify.Options) string {
	words := []string{"kgen", "verify", dir, "--seed", strconv.FormatUint(opts.Seed, 10)}
	if opts.Rounds > 1 {
		words = append(words, "--rounds", strconv.Itoa(opts.Rounds))
	}
	if len(opts.Brokers) > 0 {
		words = append(words, "--brokers", strings.Join(opts.Brokers, ","))
	}
	return shellquote.Join(words...)
}
