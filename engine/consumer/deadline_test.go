package consumer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestHandlersContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := Call(t.Context(), time.Minute, func(ctx context.Context) error {
			time.Sleep(time.Second) // the deadline counts from the call, not from the first look
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			<-derived.Done()
			return derived.Err()
		})
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took != time.Minute {
			t.Errorf("got %v after %v", err, took)
		}

		var kept context.Context
		if err := Call(t.Context(), time.Minute, func(ctx context.Context) error { kept = ctx; return nil }); err != nil || kept.Err() == nil {
			t.Errorf("Call = %v, and a context that was first used after it has %v", err, kept.Err())
		}

		abandoned, abandon := context.WithCancel(t.Context())
		abandon()
		if err := Call(abandoned, time.Minute, context.Context.Err); !errors.Is(err, context.Canceled) {
			t.Errorf("an abandoned record's context has %v", err)
		}
	})
}
