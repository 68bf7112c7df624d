package producer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/spool"
)

// A drain sends a spool to Kafka, oldest first, with a producer of its own.
type drain struct {
	cfg      Config
	store    spool.Store
	producer *Producer
	log      *slog.Logger
	wake     chan struct{}
	halt     func()
	// progress is when it last got on, or began to try, in Unix nanoseconds.
	progress atomic.Int64
}

// drainPatience is how long the drain may get nowhere and still be waited for.
const drainPatience = 3 * time.Second

func startDrain(cfg Config, store spool.Store) (*drain, error) {
	own := cfg
	own.Stamp, own.KeepFailing, own.Tally = nil, false, nil
	if cfg.Order == Total {
		own.Order = Serial // it tries again, so it must not be stopped for good
	}
	p, err := New(own)
	if err != nil {
		return nil, err
	}
	d := &drain{cfg: cfg, store: store, producer: p, log: cfg.Client.Log, wake: make(chan struct{}, 1)}
	d.advance()
	d.halt = client.Beside(context.Background(), d.run)
	return d, nil
}

func (d *drain) run(ctx context.Context) {
	for ctx.Err() == nil {
		entries, err := d.store.Oldest(ctx)
		if err == nil && len(entries) > 0 {
			err = d.send(ctx, entries)
		}
		switch {
		case errors.Is(err, spool.ErrLost):
			d.cfg.Client.ReportLoss("data loss: spooled events are gone", "error", err)
			client.Sleep(ctx, time.Second)
		case err != nil && ctx.Err() == nil:
			d.log.Error("cannot send the spool", "error", err)
			client.Sleep(ctx, time.Second)
		case len(entries) == 0:
			select {
			case <-d.wake:
			case <-time.After(200 * time.Millisecond): // another instance may fill or send it
			case <-ctx.Done():
			}
		}
	}
}

// send returns once each entry is acknowledged or set aside, and all are removed.
func (d *drain) send(ctx context.Context, data [][]byte) error {
	var (
		waiting  []spool.Entry
		setAside [][]byte
	)
	giveUp := func(e spool.Entry, err error) {
		d.log.Error("a spooled event is set aside", "id", e.Event.ID, "error", err)
		e.Error = err.Error()
		setAside = append(setAside, e.Encode())
	}
	for _, encoded := range data {
		switch e, err := spool.Decode(encoded); {
		case errors.Is(err, spool.ErrNewer):
			return err
		case err != nil:
			giveUp(e, fmt.Errorf("%w: unless a crash cut this write short, that is data loss", err))
		case e.Topic != d.cfg.Topic:
			giveUp(e, fmt.Errorf("it was meant for %s, and the topic is now %s", e.Topic, d.cfg.Topic))
		default:
			waiting = append(waiting, e)
		}
	}

	for len(waiting) > 0 {
		events := make([]event.Event, len(waiting))
		for i, e := range waiting {
			events[i] = e.Event
		}
		sends, err := d.producer.sendEach(ctx, events)
		var again []spool.Entry
		for i, s := range sends {
			switch {
			case s.err == nil:
			case IsBadEvent(s.err) && s.result.Outcome == Failed && d.cfg.Order != Total: // there it would leave a hole
				giveUp(waiting[i], s.err)
			default:
				again = append(again, waiting[i])
			}
		}
		again = append(again, waiting[len(sends):]...)
		if len(again) < len(waiting) {
			d.advance()
		} else if ctx.Err() == nil {
			d.log.Warn("the spool is waiting for Kafka", "error", err)
			client.Sleep(ctx, time.Second)
		}
		if waiting = again; len(waiting) > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return d.remove(ctx, setAside)
}

// remove keeps trying, since giving up would send all the entries again.
func (d *drain) remove(ctx context.Context, setAside [][]byte) error {
	for {
		removing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		err := d.store.Remove(removing, setAside)
		cancel()
		if err == nil {
			return nil
		}
		d.log.Error("cannot remove sent events from the spool", "error", err)
		if !client.Sleep(ctx, time.Second) {
			return err
		}
	}
}

func (d *drain) advance() { d.progress.Store(time.Now().UnixNano()) }

// notify says that the spool has grown.
func (d *drain) notify() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// await waits for the spool to empty, as long as the drain is getting on.
func (d *drain) await(ctx context.Context) {
	for d.store.Pending() && time.Since(time.Unix(0, d.progress.Load())) < drainPatience {
		if !client.Sleep(ctx, 2*time.Millisecond) {
			return
		}
	}
}

func (d *drain) stop() {
	d.halt()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = d.producer.Close(ctx) // what it leaves unsent is still in the spool
}
