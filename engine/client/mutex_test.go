package client

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestVirtualTimePassesWhileAMutexIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			m       Mutex
			holders sync.WaitGroup
			began   = time.Now()
		)
		for range 3 {
			holders.Go(func() {
				m.Lock()
				defer m.Unlock()
				time.Sleep(time.Hour)
			})
		}
		if holders.Wait(); time.Since(began) != 3*time.Hour {
			t.Errorf("three holders of an hour each took %v", time.Since(began))
		}
	})
}
