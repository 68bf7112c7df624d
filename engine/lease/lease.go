// Package lease renews a lease for as long as work goes on. A lease is a claim in a
// store that expires unless it is renewed, so that a crashed holder blocks others only
// for a limited time. Deduplication leases event ids, and the outbox leases the right
// to relay.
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
	// Count from the time of the request, so that the lease expires here no later than in
	// the store.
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
