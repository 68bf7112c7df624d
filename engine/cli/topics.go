package cli

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/service"
)

// TopicsApply returns the command that creates topics, by default with that many replicas.
func (c Commands) TopicsApply(apply func(context.Context, service.Config, int, func(string, bool)) error, replicas int) Command {
	return Command{
		Name: "topics apply",
		Help: "Create the topics that are missing; never alter one",
		Flags: func(f *flag.FlagSet) {
			f.IntVar(&replicas, "replication-factor", replicas, "copies of each record; lower it only on a development cluster")
		},
		Run: c.withAdminTimeout(func(ctx context.Context, cfg service.Config) error {
			err := apply(ctx, cfg, replicas, func(topic string, created bool) {
				if created {
					fmt.Println(topic, "created")
				} else {
					fmt.Println(topic, "exists, and was left as it is")
				}
			})
			return c.Definition.Explain(ctx, cfg, acl.TopicsApply, err)
		}),
	}
}

// TopicsCheck returns the command that audits the cluster.
func (c Commands) TopicsCheck(check func(context.Context, service.Config) (audit.Report, error)) Command {
	var asJSON, strict bool
	return Command{
		Name: "topics check",
		Help: "Audit the cluster and the topics against the guarantee; change nothing",
		Flags: func(f *flag.FlagSet) {
			f.BoolVar(&asJSON, "json", false, "print JSON")
			f.BoolVar(&strict, "strict", false, "also fail on a warning, or on a check that could not be made")
		},
		Run: func(ctx context.Context) error {
			var report audit.Report
			err := c.Configured(func(ctx context.Context, cfg service.Config) (err error) {
				report, err = check(ctx, cfg)
				return err
			})(ctx)
			if err != nil {
				return fmt.Errorf("%w: %w", ErrNoAnswer, err)
			}
			if asJSON {
				err = json.NewEncoder(os.Stdout).Encode(report)
			} else {
				_, err = fmt.Print(report.Text())
			}
			if report.Fails(strict) {
				return fmt.Errorf("the verdict is %s", report.Verdict)
			}
			return err
		},
	}
}
