package cli

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/service"
)

// adminTimeout bounds the commands that ask a question and print the answer.
const adminTimeout = 30 * time.Second

// Commands makes a service's commands. Each of its methods takes the function that
// does the work, and adds the flags, the settings and the output.
type Commands struct {
	// Definition says which flags apply.
	Definition service.Definition
	// FromEnv reads the settings, and Configure then adjusts them.
	FromEnv   func() (service.Config, error)
	Configure func(*service.Config) error
	// CheckAccess is called first by most commands that talk to Kafka, so that wrong
	// credentials fail at once.
	CheckAccess func(context.Context, service.Config) error
}

// An Action is the work of a command, given the settings.
type Action func(context.Context, service.Config) error

// Configured returns a Command's Run that gives action the settings. It reports all
// that is wrong with them at once, together with what the checks find.
func (c Commands) Configured(action Action, checks ...func(service.Config) error) func(context.Context) error {
	return func(ctx context.Context) error {
		cfg, err := c.FromEnv()
		err = errors.Join(err, c.Configure(&cfg))
		for _, check := range checks {
			err = errors.Join(err, check(cfg))
		}
		if err != nil {
			return withoutRepeats(err)
		}
		slog.SetDefault(cfg.Log)
		return action(ctx, cfg)
	}
}

// withoutRepeats drops the lines of an error that two checks have both found.
func withoutRepeats(err error) error {
	var lines []string
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// connected is Configured, and checks first that the brokers accept the settings.
func (c Commands) connected(action Action) func(context.Context) error {
	return c.Configured(func(ctx context.Context, cfg service.Config) error {
		if err := c.CheckAccess(ctx, cfg); err != nil {
			return err
		}
		return action(ctx, cfg)
	})
}

// withAdminTimeout is connected, and also limits the action to adminTimeout.
func (c Commands) withAdminTimeout(action Action) func(context.Context) error {
	return c.connected(func(ctx context.Context, cfg service.Config) error {
		ctx, cancel := context.WithTimeout(ctx, adminTimeout)
		defer cancel()
		return action(ctx, cfg)
	})
}

// topicFlag declares --topic, if the service has several inputs to choose from.
func (c Commands) topicFlag(f *flag.FlagSet, topic *string, usage string) {
	if c.Definition.SeveralInputs() {
		f.StringVar(topic, "topic", "", usage)
	}
}
