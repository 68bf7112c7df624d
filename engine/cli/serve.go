package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/engine/client"
)

// Serve runs the parts of a service concurrently. When ctx ends or a part fails, it
// waits for the parts and then calls closeAll. Both steps together must finish within
// timeout.
func Serve(ctx context.Context, timeout time.Duration, closeAll func(context.Context) error, parts ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	soft, cancelSoft := client.Outlive(ctx, timeout*23/25)
	defer cancelSoft()
	hard, cancelHard := client.Outlive(ctx, timeout*49/50) // the rest is for exiting
	defer cancelHard()
	within := func(deadline context.Context, what string, wait func() error) error {
		done := make(chan error, 1)
		go func() { done <- wait() }()
		select {
		case err := <-done:
			return err
		case <-deadline.Done():
			return fmt.Errorf("did not %s within SHUTDOWN_TIMEOUT (%v) after: %w", what, timeout, context.Cause(ctx))
		}
	}

	for _, part := range parts {
		group.Go(func() error { return part(ctx) })
	}
	err := within(soft, "stop", group.Wait)
	return errors.Join(err, within(hard, "close", func() error { return closeAll(soft) }))
}
