package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/templates/engine/client"
)

// Serve runs the parts of a service side by side. When ctx ends or a part
// fails, the parts and then closeAll have one timeout between them to finish.
func Serve(ctx context.Context, timeout time.Duration, closeAll func(context.Context) error, parts ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	deadline, cancel := client.Outlive(ctx, timeout*19/20) // the rest is for exiting
	defer cancel()
	for _, part := range parts {
		group.Go(func() error { return part(ctx) })
	}
	stopped := make(chan error, 1)
	go func() { stopped <- group.Wait() }()

	var err error
	select {
	case err = <-stopped:
	case <-deadline.Done():
		err = fmt.Errorf("did not stop within SHUTDOWN_TIMEOUT (%v) after: %w", timeout, context.Cause(ctx))
	}
	return errors.Join(err, closeAll(deadline))
}
