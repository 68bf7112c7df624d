package rig

import (
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Redis starts an in-memory Redis on loopback.
func Redis() (url string, stop func(), err error) {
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
