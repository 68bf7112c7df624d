package rig

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// A stream is 60 deposits a second.
const (
	streamTick  = 100 * time.Millisecond
	streamBurst = 6
	// passingRun is the number of lines after which the passing account changes.
	passingRun = 60
	// bulkyBytes makes a stream fill a megabyte in about a second.
	bulkyBytes = 16 << 10
)

// Stream is a Producer under a steady load that may meet failures. Half its
// deposits go to accounts that last, so that their order spans an outage. The
// rest go to passing accounts, as produce gives up on a key that has failed.
type Stream struct {
	*Producer

	bulky atomic.Bool
	stop  context.CancelFunc
	fed   chan struct{}
}

// StartStream starts sending to the input topic.
func (r *Rig) StartStream() *Stream {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	s := &Stream{Producer: r.StartProducer(nil), stop: stop, fed: make(chan struct{})}
	go s.feed(ctx)
	return s
}

func (s *Stream) feed(ctx context.Context) {
	defer close(s.fed)
	ticks := time.Tick(streamTick)
	for first := 0; ; first += streamBurst {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		burst := make([]Deposit, streamBurst)
		for i := range burst {
			burst[i] = s.deposit(first + i)
		}
		if s.write(burst) != nil {
			return // produce has gone, which the rig notices.
		}
	}
}

func (s *Stream) deposit(n int) Deposit {
	d := Nth(n)
	if n%2 == 1 {
		d.Account = fmt.Sprint("passing", n/passingRun)
		if s.bulky.Load() {
			d.Account += strings.Repeat("x", bulkyBytes)
		}
	}
	return d
}

// Swell makes the deposits to passing accounts bulky from now on.
func (s *Stream) Swell() { s.bulky.Store(true) }

// Finish ends the load and returns the command's exit status.
func (s *Stream) Finish() int {
	s.rig.t.Helper()
	s.stop()
	select {
	case <-s.fed:
	case <-time.After(patience):
		s.rig.t.Fatal("produce has stopped reading its input")
	}
	return s.Producer.Finish()
}
