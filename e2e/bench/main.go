// Command bench measures generated services beside what a team might write
// instead, on real servers. Run it with make bench; rows.go says what it runs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/kgen/kgen/e2e/bench/report"
)

type options struct {
	only, who *regexp.Regexp
	runs      int
	scale     float64
	profile   string
	write     bool
}

func main() {
	log.SetFlags(log.Ltime)
	opts := options{only: regexp.MustCompile(""), who: regexp.MustCompile("")}
	flag.TextVar(opts.only, "only", opts.only, "run the rows that match this `regexp`: "+strings.Join(append(rowNames(), sizeRow), ", "))
	flag.TextVar(opts.who, "who", opts.who, "run the contestants that match this `regexp`")
	flag.IntVar(&opts.runs, "runs", 5, "runs of each contestant")
	flag.Float64Var(&opts.scale, "scale", 1, "multiply the numbers of records by this")
	flag.StringVar(&opts.profile, "profile", "", "have generated services write CPU profiles, ROW.CONTESTANT.RUN.pprof, in this `folder`")
	flag.BoolVar(&opts.write, "write", false, "store the results in docs/, in place of those of the same rows")
	flag.Parse()
	if err := opts.check(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: choose rows with -only", flag.Arg(0))
	case o.runs < 1 || o.scale <= 0:
		return errors.New("-runs and -scale must be above 0")
	case o.write && (o.who.String() != "" || o.profile != "" || o.scale < 1):
		return errors.New("-write stores whole rows, at full size and unprofiled: leave out -who, -profile and a -scale below 1")
	case len(o.rows()) == 0 && !o.only.MatchString(sizeRow):
		return errors.New("no contestant matches both -only and -who: rows.go lists them")
	}
	return nil
}

// rows returns the chosen rows, each with its chosen contestants.
func (o options) rows() []row {
	var chosen []row
	for _, r := range rows {
		all := r.contestants
		r.contestants = nil
		for _, c := range all {
			if o.only.MatchString(r.name) && o.who.MatchString(c.name) {
				r.contestants = append(r.contestants, c)
			}
		}
		if len(r.contestants) > 0 {
			chosen = append(chosen, r)
		}
	}
	return chosen
}

func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	module := filepath.Dir(string(goMod))
	if err != nil || filepath.Base(module) != "e2e" {
		return errors.Join(errors.New("run this in the folder e2e, or use make bench"), err)
	}
	if opts.profile != "" {
		if opts.profile, err = filepath.Abs(opts.profile); err != nil {
			return err
		}
		if err := os.MkdirAll(opts.profile, 0o755); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "kgen-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	b := &builder{root: filepath.Dir(module), dir: dir, built: map[string][]string{}}
	results, err := measure(ctx, b, opts)
	fmt.Print("\n", results.Markdown())
	// Only whole rows are in the results, so those are good even after an error.
	if opts.write && len(results.Rows)+len(results.Sizes) > 0 {
		err = errors.Join(err, results.Write(filepath.Join(b.root, "docs"), rowNames(), headlines))
	}
	return err
}

// measure runs what opts choose. A row with a run that is not valid is left out,
// and named in the error.
func measure(ctx context.Context, b *builder, opts options) (results report.Results, err error) {
	if opts.only.MatchString(sizeRow) {
		if results.Sizes, err = b.sizes(ctx); err != nil {
			return results, err
		}
	}
	chosen := opts.rows()
	if len(chosen) == 0 {
		return results, nil
	}
	// Everything is built first, so that no compiler runs beside a contestant.
	for _, r := range chosen {
		for _, c := range r.contestants {
			if _, err := c.program.build(ctx, b); err != nil {
				return results, fmt.Errorf("build %s for %s: %w", c.name, r.name, err)
			}
		}
	}
	s, err := openStage(ctx, chosen)
	if err != nil {
		return results, err
	}
	defer s.close()

	var void []string
	for _, r := range chosen {
		result, err := r.run(ctx, s, b, opts)
		switch {
		case ctx.Err() != nil:
			return results, context.Cause(ctx)
		case err != nil:
			log.Printf("%s is void: %v", r.name, err)
			void = append(void, r.name)
		default:
			results.Rows = append(results.Rows, result)
		}
	}
	if void != nil {
		return results, fmt.Errorf("no result for %s: the reasons are above", strings.Join(void, ", "))
	}
	return results, nil
}
