package cli

import (
	"context"
	"io"
	"os"

	"github.com/kgen/kgen/engine/service"
)

// SchemasCheck returns the command that compares the service's schemas with the registry's.
func (c Commands) SchemasCheck(check func(context.Context, service.Config, io.Writer) error) Command {
	return c.schemas("schemas check", "Check that the registry has the schemas that the service writes, and that it can read the rest; change nothing", check)
}

// SchemasApply returns the command that registers the service's schemas.
func (c Commands) SchemasApply(apply func(context.Context, service.Config, io.Writer) error) Command {
	return c.schemas("schemas apply", "Register the schemas that the service writes, and those of any input that has none", apply)
}

// schemas returns a command that needs no broker. Each of its requests has a timeout.
func (c Commands) schemas(name, help string, run func(context.Context, service.Config, io.Writer) error) Command {
	return Command{
		Name: name, Help: help,
		Run: c.Configured(func(ctx context.Context, cfg service.Config) error { return run(ctx, cfg, os.Stdout) }),
	}
}
