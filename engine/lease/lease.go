// Package lease keeps a claim in a store alive for as long as work goes on.
package lease

import (
	"context"
	"errors"
	"time"

	"github.com/kgen/kgen/engine/client"
)

// ErrLost is the cause of a context whose lease may have another holder.
var ErrLost = errors.New("the lease was lost")

// Keep renews a lease that was asked for at a given time, until stop is called.
// The context that it returns ends when renew reports false, or has not
// succeeded for as long as the lease lasts.
func Keep(ctx context.Context, asked time.Time, length time.Duration, renew func(context.Context) (bool, error)) (held context.Context, stop func()) {
	held, lose := context.WithCancelCause(ctx)
	// Counted from the request, so that it never outlasts the store's own count.
	expiry := time.AfterFunc(time.Until(asked.Add(length)), func() { lose(ErrLost) })
	done := make(chan struct{})
	go func() {
		defer close(done)
		for client.Sleep(held, length/4) {
			asked := time.Now()
			renewing, cancel := context.WithTimeout(held, length/3) // leaves time for another try
			ours, err := renew(renewing)
			cancel()
			if err == nil && ours {
				expiry.Reset(time.Until(asked.Add(length)))
			} else if err == nil {
				lose(ErrLost)
			}
		}
	}()
	return held, func() {
		lose(nil)
		<-done
		expiry.Stop()
	}
}
