package producer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/spool"
)

const (
	// stalledAfter is how long the drain may make no progress and still be waited for.
	stalledAfter = 3 * time.Second
	// idleInterval is how often the drain looks for what other instances have spooled.
	idleInterval = 200 * time.Millisecond
	// busyInterval is how often it asks for its turn while another instance is sending.
	busyInterval = 20 * time.Millisecond
)

// A drain sends a spool to Kafka, oldest first, with a producer of its own.
//
// When it meets an event for a partition that is down, it skips that partition:
// that event and all its later ones stay in the spool, and the others are sent.
// Once a skipped partition is back, it starts again from the oldest event.
type drain struct {
	cfg      Config
	store    spool.Store
	producer *Producer
	monitor  *monitor // of that producer
	backlog  *backlog
	log      *slog.Logger
	wake     chan struct{}
	halt     func()
	// progressAt is when it started or last dealt with an event, in Unix nanoseconds.
	progressAt atomic.Int64
	// atEnd is set if the last page that it got reached the end of the spool.
	atEnd atomic.Bool

	skipped    map[int32]bool
	partitions int // how many the topic had when the first of them was skipped
}

func startDrain(cfg Config, store spool.Store) (*drain, error) {
	own := cfg
	own.Stamp, own.KeepFailing, own.Tally = nil, false, nil
	own.Traces, own.AfterClose = Relaying, nil
	if cfg.Order == Total {
		own.Order = Serial // it tries again, so it must not be stopped for good
	}
	sender, err := newSender(own)
	if err != nil {
		return nil, err
	}
	d := &drain{
		cfg: cfg, store: store, producer: start(own, sender), monitor: sender.monitor,
		log: cfg.Client.Log, wake: make(chan struct{}, 1), skipped: make(map[int32]bool),
	}
	d.backlog = newBacklog(d.partitionOf, store.Pending())
	d.noteProgress()
	d.halt = client.Beside(context.Background(), d.run)
	return d, nil
}

// partitionOf gives all events one number where order must hold across partitions.
func (d *drain) partitionOf(r *kgo.Record, partitions int) int32 {
	if d.cfg.Order == Total || d.cfg.Order == Serial {
		return availability.AnyPartition
	}
	return d.monitor.topic.PartitionOf(r, partitions)
}

func (d *drain) run(ctx context.Context) {
	for ctx.Err() == nil {
		d.rewindIfBack()
		appends := d.backlog.appendCount()
		page, err := d.store.Read(ctx)
		if err == nil && len(page.Entries) > 0 {
			d.atEnd.Store(page.Last)
			err = d.send(ctx, page.Entries)
		}
		if err == nil && page.Last {
			d.backlog.sent(appends, d.skipped, d.partitions)
		}
		switch {
		case errors.Is(err, spool.ErrChanged): // what is left will be sent again, so live sends must still follow it
		case errors.Is(err, spool.ErrLost):
			d.cfg.Client.ReportLoss("data loss: spooled events are gone", "error", err)
			client.Sleep(ctx, time.Second)
		case err != nil && ctx.Err() == nil:
			d.log.Error("cannot send the spool", "error", err)
			client.Sleep(ctx, time.Second)
		case len(page.Entries) > 0: // there may be more by now
		case page.Last:
			select {
			case <-d.wake:
			case <-time.After(idleInterval):
			case <-ctx.Done():
			}
		default:
			client.Sleep(ctx, busyInterval)
		}
	}
}

// rewindIfBack starts again from the oldest event if a skipped partition takes
// writes again, or the topic has grown and its keys have moved.
func (d *drain) rewindIfBack() {
	status := d.monitor.status()
	for p := range d.skipped {
		if status.Down[p] == nil || status.Partitions != d.partitions {
			clear(d.skipped)
			d.backlog.resume()
			d.store.Rewind()
			return
		}
	}
}

// A pendingEntry is an entry of the page being sent, with its index there.
type pendingEntry struct {
	spool.Entry
	index int
}

// send returns once each entry of a page is acknowledged, set aside or skipped,
// and all but the skipped ones are removed.
func (d *drain) send(ctx context.Context, page [][]byte) error {
	var (
		waiting  []pendingEntry
		setAside [][]byte
		keep     []int
	)
	giveUp := func(e spool.Entry, err error) {
		d.log.Error("a spooled event is set aside", "id", e.Event.ID, "error", err)
		e.Error = err.Error()
		setAside = append(setAside, e.Encode())
	}
	for i, encoded := range page {
		switch e, err := spool.Decode(encoded); {
		case errors.Is(err, spool.ErrNewer):
			return err
		case err != nil:
			giveUp(e, fmt.Errorf("%w: unless a crash cut this write short, that is data loss", err))
		case e.Topic != d.cfg.Topic:
			giveUp(e, fmt.Errorf("it was meant for %s, and the topic is now %s", e.Topic, d.cfg.Topic))
		default:
			waiting = append(waiting, pendingEntry{e, i})
		}
	}

	for waiting, keep = d.skip(waiting, keep); len(waiting) > 0; {
		before := len(waiting)
		var err error
		waiting, err = d.try(ctx, waiting, giveUp)
		if waiting, keep = d.skip(waiting, keep); len(waiting) < before {
			d.noteProgress()
		} else if ctx.Err() == nil {
			d.log.Warn("the spool is waiting for Kafka", "error", err)
			client.Sleep(ctx, time.Second)
		}
		if len(waiting) > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	d.noteProgress()
	slices.Sort(keep)
	return d.remove(ctx, keep, setAside)
}

// try sends entries once, and returns those that are to be tried again.
func (d *drain) try(ctx context.Context, entries []pendingEntry, giveUp func(spool.Entry, error)) (again []pendingEntry, err error) {
	events := make([]event.Event, len(entries))
	for i, e := range entries {
		events[i] = e.Event
	}
	sends, err := d.producer.outlets[0].sendEach(ctx, events, true)
	for i, s := range sends {
		switch {
		case s.err == nil:
		case IsBadEvent(s.err) && s.result.Outcome == Failed && d.cfg.Order != Total: // there it would leave a hole
			giveUp(entries[i].Entry, s.err)
		default:
			again = append(again, entries[i])
		}
	}
	return append(again, entries[len(sends):]...), err
}

// skip takes out the entries of partitions that are down or already skipped, and
// adds their indexes to keep.
func (d *drain) skip(entries []pendingEntry, keep []int) ([]pendingEntry, []int) {
	status := d.monitor.status()
	if len(d.skipped) == 0 {
		if len(status.Down) == 0 {
			return entries, keep
		}
		d.partitions = status.Partitions
	}
	entries = slices.DeleteFunc(entries, func(e pendingEntry) bool {
		record := e.Event.Record(d.cfg.Topic)
		p := d.partitionOf(record, d.partitions)
		if p != availability.AnyPartition && !d.skipped[p] {
			if err := d.monitor.topic.Check(record, status); err != nil {
				d.skipped[p] = true
				d.log.Warn("the spool is waiting for one partition, and sends the others", "error", err)
			}
		}
		if d.skipped[p] {
			keep = append(keep, e.index)
		}
		return d.skipped[p]
	})
	return entries, keep
}

// remove keeps trying, since giving up would send all the entries again.
func (d *drain) remove(ctx context.Context, keep []int, setAside [][]byte) error {
	for {
		removing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		err := d.store.Remove(removing, keep, setAside)
		cancel()
		if err == nil || errors.Is(err, spool.ErrChanged) {
			return err
		}
		d.log.Error("cannot remove sent events from the spool", "error", err)
		if !client.Sleep(ctx, time.Second) {
			return err
		}
	}
}

func (d *drain) noteProgress() { d.progressAt.Store(time.Now().UnixNano()) }

// notify says that the spool has grown.
func (d *drain) notify() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// hasWork reports whether the spool holds events that this process's sends must
// follow, apart from those of skipped partitions.
func (d *drain) hasWork() bool { return d.store.Pending() && d.backlog.drainable() }

// await waits until the drain has no work, or has stalled.
func (d *drain) await(ctx context.Context) {
	for d.hasWork() && time.Since(time.Unix(0, d.progressAt.Load())) < stalledAfter {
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
