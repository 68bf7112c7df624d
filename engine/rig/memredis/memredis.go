// Package memredis runs a Redis server inside the process, for demos and tests.
package memredis

import (
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Start starts an in-memory Redis on loopback.
func Start() (url string, stop func(), err error) {
	server, err := miniredis.Run()
	if err != nil {
		return "", nil, err
	}
	// Its keys expire only when it is told that time has passed.
	const tick = 20 * time.Millisecond
	ticker, stopped := time.NewTicker(tick), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				server.FastForward(tick)
			case <-stopped:
				return
			}
		}
	}()
	return "redis://" + server.Addr(), func() {
		close(stopped)
		server.Close()
	}, nil
}
