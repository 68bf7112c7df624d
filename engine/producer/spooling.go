package producer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/spool"
)

// ErrSpoolFull is why a send waited, if the spool was at its size limit.
var ErrSpoolFull = errors.New("the spool is at spool.max_bytes")

// How long sends may pause for the drain to catch up with them.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 2 * time.Second
)

// NewSpooling returns a producer that stores what Kafka has not acknowledged
// within after, and sends it when Kafka is back. Its Close closes the store.
func NewSpooling(cfg Config, store spool.Store, after time.Duration) (*Producer, error) {
	if len(cfg.Others) > 0 {
		return nil, errors.Join(errors.New("a spool serves one topic: write only one, or use an outbox instead"), store.Close())
	}
	if err := checkOldest(store, cfg); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	brief := cfg
	brief.DeliveryTimeout = after
	live, err := newSender(brief)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	drain, err := startDrain(cfg, store)
	if err != nil {
		return nil, errors.Join(err, live.finish(), store.Close())
	}
	return start(cfg, &spooling{live: live, store: store, drain: drain, topic: cfg.Topic, pause: shortestPause}), nil
}

// SpoolDepth returns how much the producer's spool holds.
func (p *Producer) SpoolDepth(ctx context.Context) spool.Depth {
	if t, spools := p.outlets[0].transport.(*spooling); spools {
		return t.store.Depth(ctx)
	}
	return spool.Depth{Error: "this process has no spool"}
}

// checkOldest refuses a spool that this producer could only set aside or hold up.
func checkOldest(store spool.Store, cfg Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	page, err := store.Read(ctx)
	if errors.Is(err, spool.ErrLost) { // a store says so only once
		cfg.Client.ReportLoss("data loss: spooled events are gone", "error", err)
	}
	if len(page.Entries) > 0 {
		var e spool.Entry
		if e, err = spool.Decode(page.Entries[0]); err == nil && e.Topic != cfg.Topic {
			return fmt.Errorf("the spool holds events for %s, and %s is %s: correct it, or use another %s",
				e.Topic, cfg.Client.Var("KAFKA_TOPIC"), cfg.Topic, cfg.Client.Var("SPOOL_DIR"))
		}
	}
	if errors.Is(err, spool.ErrNewer) {
		return err
	}
	return nil
}

// spooling is the transport of a producer with a spool. Only it appends, and it
// sends straight to Kafka only for partitions that are not in the drain's backlog:
// so a live send cannot overtake a spooled one.
type spooling struct {
	live  *sender
	store spool.Store
	drain *drain
	topic string

	catchUpAt   time.Time     // when next to wait for the drain
	pause       time.Duration // and for how long
	warnedAt    time.Time     // when it last logged that it has begun to spool
	hasMetadata bool          // the live client knows the topic's partitions
}

func (t *spooling) send(round []*send) (restart bool) {
	if t.live.aborted() {
		t.spill(round)
		return false
	}
	t.catchUp()
	direct, behind := t.drain.backlog.split(round)
	if len(direct) == 0 {
		t.spill(behind)
		return false
	}
	// No key is on both sides, so the spool's write can overlap Kafka's.
	var spilling sync.WaitGroup
	if len(behind) > 0 {
		spilling.Go(func() { t.spill(behind) })
	}
	unsent, restart := t.sendLive(direct)
	spilling.Wait()
	t.spill(unsent)
	return restart
}

// sendLive tries Kafka, and returns the sends that are to be spooled.
func (t *spooling) sendLive(sends []*send) (unsent []*send, restart bool) {
	if !t.hasMetadata && len(sends) > 1 {
		hold(sends[1:], nil) // as in any first round
		sends = sends[:1]
	}
	restart = t.live.send(sends)
	for _, s := range sends {
		// A missing topic is a mistake to hear of now, not an outage.
		if s.err != nil && (s.result.Outcome == Unknown || !refused(s.err) && !errors.Is(s.err, kerr.UnknownTopicOrPartition)) {
			unsent = append(unsent, s)
		}
	}
	t.hasMetadata = (t.hasMetadata || sends[0].err == nil) && !restart
	if len(unsent) > 0 && time.Since(t.warnedAt) >= time.Second {
		t.warnedAt = time.Now()
		t.live.cfg.Log.Warn("Kafka is not acknowledging, so events are being spooled", "error", unsent[0].err)
	}
	return unsent, restart
}

// catchUp brings the backlog up to date. Under steady load, each page that the
// drain sends would be followed by another, so once a second this pauses the sends.
// If the drain was at the end of the spool and still did not finish, as with
// distant brokers, the next pause is longer.
func (t *spooling) catchUp() {
	if t.drain.hasWork() && time.Now().After(t.catchUpAt) {
		ctx, cancel := context.WithTimeout(t.live.ctx, t.pause)
		defer cancel()
		if t.drain.await(ctx); ctx.Err() != nil && t.drain.atEnd.Load() {
			t.pause = min(2*t.pause, longestPause)
		} else {
			t.pause = shortestPause
		}
		t.catchUpAt = time.Now().Add(time.Second)
	}
	if !t.store.Pending() {
		t.drain.backlog.clear()
	}
}

// spill spools as many of the sends as fit, from the first.
func (t *spooling) spill(sends []*send) {
	entries := make([][]byte, len(sends))
	for i, s := range sends {
		e := event.Event{ID: s.result.ID, Key: s.record.Key, Value: s.record.Value, Headers: s.record.Headers}
		entries[i] = spool.Entry{Topic: t.topic, Event: e, SpooledAt: s.accepted}.Encode()
	}
	for stored := 0; stored < len(sends); {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		n, err := t.store.Append(ctx, entries[stored:])
		cancel()
		if n == 0 {
			t.turnBack(sends[stored:], err)
			return
		}
		t.noteSpooled(sends[stored : stored+n])
		for _, s := range sends[stored : stored+n] {
			s.result.Outcome, s.err = Spooled, nil
		}
		stored += n
	}
}

func (t *spooling) noteSpooled(sends []*send) {
	t.drain.backlog.add(sends, t.live.monitor.status().Partitions)
	t.drain.notify()
}

// turnBack leaves sends in the queue until there is room, or they expire. Those
// whose partition is down fail at once instead: nothing will make room for them
// soon, and they would fill the buffer that the other partitions need.
func (t *spooling) turnBack(sends []*send, err error) {
	if errors.Is(err, spool.ErrUnsure) {
		t.noteSpooled(sends)
		for _, s := range sends {
			s.result.Outcome = Unknown
		}
	}
	if err == nil {
		err = ErrSpoolFull
	}
	// Either client may be the one that has met the partition.
	status := t.live.monitor.status()
	if len(status.Down) == 0 {
		status = t.drain.monitor.status()
	}
	sends = slices.DeleteFunc(slices.Clone(sends), func(s *send) bool {
		down := t.drain.monitor.topic.Check(s.record, status)
		if down != nil {
			s.err = fmt.Errorf("sending to %s: %w; %w", t.topic, down, err)
		}
		return down != nil
	})
	if len(sends) == 0 {
		return
	}
	if client.Sleep(t.live.ctx, 50*time.Millisecond) {
		hold(sends, err)
		return
	}
	for _, s := range sends {
		s.err = fmt.Errorf("%w: %w", ErrClosed, err)
	}
}

// hold returns sends to the queue. If why is set, they can expire there.
func hold(sends []*send, why error) {
	for _, s := range sends {
		s.err, s.heldFor = errHeld, why
	}
}

func (t *spooling) abort() { t.live.abort() }

// reject fails only a send that the spool keeps turning back. One that has waited
// long for Kafka, or is left at a deadline, can still be spooled.
func (t *spooling) reject(s *send, expired bool) error {
	if expired && s.heldFor != nil {
		return fmt.Errorf("%w: %w", ErrExpired, s.heldFor)
	}
	return nil
}

// finish goes on sending the spool while Kafka takes it, until abort.
func (t *spooling) finish() error {
	t.drain.await(t.live.ctx)
	t.drain.stop()
	if t.store.Pending() && !t.drain.backlog.empty() {
		t.live.cfg.Log.Warn("events are left in the spool, and will be sent by the next process that uses it")
	}
	return errors.Join(t.live.finish(), t.store.Close())
}
