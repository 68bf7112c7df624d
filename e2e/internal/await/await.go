// Package await waits for conditions that can only be polled.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Until calls check until it returns nil or an error marked by Hopeless, or
// the limit passes. Any other error says why the condition does not hold yet,
// and the last of those is returned.
func Until(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check(ctx)
		if _, stop := errors.AsType[hopeless](err); stop || err == nil {
			return err
		}
		// A check that the limit cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("gave up (limit %s): %w", limit, last)
		}
	}
}

// Hopeless marks an error that waiting will not cure.
func Hopeless(err error) error { return hopeless{err} }

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }
