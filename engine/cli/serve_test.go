package cli_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kgen/kgen/engine/cli"
)

func TestServeClosesInTimeWhenOnePartFailsAndAnotherHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan struct{})
		defer close(hang)
		broken := errors.New("broken")
		began, closed := time.Now(), false
		err := cli.Serve(t.Context(), time.Minute,
			func(context.Context) error { closed = true; return nil },
			func(context.Context) error { return broken },
			func(context.Context) error { <-hang; return nil })
		if !errors.Is(err, broken) || !strings.Contains(err.Error(), "SHUTDOWN_TIMEOUT") || !closed || time.Since(began) > time.Minute {
			t.Errorf("Serve = %v after %v; closed: %t", err, time.Since(began), closed)
		}
	})
}
