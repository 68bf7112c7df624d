package cli

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/kgen/kgen/engine/service"
)

// Service is a running connection to Kafka, such as a *service.Service.
type Service interface {
	Run(context.Context) error
	Close(context.Context) error
}

// App is a program's own code, which runs beside a service of type S.
type App[S Service] interface {
	Run(context.Context, S) error
	Close() error
}

// Starter makes an application and the service that calls it.
type Starter[A App[S], S Service] struct {
	NewApp     func(context.Context, *slog.Logger) (A, error)
	NewService func(context.Context, service.Config, A) (S, error)
}

// serve makes both, runs the jobs side by side, and closes both.
func (st Starter[A, S]) serve(ctx context.Context, cfg service.Config, jobs ...func(context.Context, A, S) error) error {
	a, err := st.NewApp(ctx, cfg.Log)
	if err != nil {
		return err
	}
	svc, err := st.NewService(ctx, cfg, a)
	if err != nil {
		return errors.Join(err, a.Close())
	}
	var bound []func(context.Context) error
	for _, job := range jobs {
		bound = append(bound, func(ctx context.Context) error { return job(ctx, a, svc) })
	}
	closeAll := func(ctx context.Context) error { return errors.Join(svc.Close(ctx), a.Close()) }
	return Serve(ctx, cfg.ShutdownTimeout, closeAll, bound...)
}

// Run returns the command that runs the service and the application.
func Run[A App[S], S Service](c Commands, start Starter[A, S]) Command {
	return Command{
		Name: "run",
		Help: "Run the service until SIGTERM or Ctrl-C",
		Run: c.Configured(func(ctx context.Context, cfg service.Config) error {
			attrs := []any{"topic", strings.Join(c.Definition.InputTopics(cfg), ",")}
			if c.Definition.Role != service.RoleProducer {
				attrs = append(attrs, "group", cfg.Group, "workers", cfg.Workers)
			}
			cfg.Log.Info("starting", append(attrs, "profile", c.Definition.Profile)...)
			defer cfg.Log.Info("stopped")
			return start.serve(ctx, cfg,
				func(ctx context.Context, _ A, svc S) error { return svc.Run(ctx) },
				func(ctx context.Context, a A, svc S) error { return a.Run(ctx, svc) },
			)
		}, service.Config.Validate),
	}
}
