package probe

import (
	"context"
	"errors"
	"time"
)

var errOnCue = errors.New("the probe fails this event on purpose")

// Call is one call of the handler.
type Call struct {
	Payload   Payload
	Route     string // whose handler is called
	Topic     string
	Partition int32
	Offset    int64
	Attempt   int
	decoding  bool
	// Apply, if set, puts the event's effect in the store. Without it, the note
	// is the effect.
	Apply func(context.Context) error
}

// defers reports whether the call is to fail, and say when to try again.
func (c Call) defers() bool { return c.Payload.Kind == Deferred && c.Attempt <= DeferredAttempts }

// Decode is the service's decode function. The call has no payload yet.
func (p *Probe) Decode(value []byte, c Call) (_ Payload, err error) {
	if c.Payload, err = ParsePayload(value); err == nil && c.Payload.Kind == Garbled {
		err, c.decoding = errOnCue, true
		p.end(p.begin(c), err)
	}
	return c.Payload, err
}

// HandleBatch is the service's handler of batches. Each message is a call of its own,
// and the first that fails ends the batch. Half of the failures name their message,
// and the service must search for the others.
func (p *Probe) HandleBatch(ctx context.Context, calls []Call, blame func(index int, err error) error) error {
	var runs []uint64
	for i, c := range calls {
		switch run, err := p.handle(ctx, c); {
		case err == nil:
			runs = append(runs, run)
		case c.Offset%2 == 0, c.defers():
			return blame(i, err)
		default:
			return err
		}
	}
	p.notes.write(Note{Step: Returned, Runs: runs})
	return nil
}

// Handle is the service's handler.
func (p *Probe) Handle(ctx context.Context, c Call) error {
	run, err := p.handle(ctx, c)
	if err == nil {
		p.notes.write(Note{Step: Returned, Runs: []uint64{run}})
	}
	return err
}

func (p *Probe) handle(ctx context.Context, c Call) (run uint64, err error) {
	run, err = p.begin(c), errOnCue // which is noted if it panics
	defer func() { p.end(run, err) }()
	return run, p.act(ctx, c, run)
}

func (p *Probe) act(ctx context.Context, c Call, run uint64) error {
	switch kind, first := c.Payload.Kind, c.Attempt == 1; {
	case kind == Panics:
		panic(errOnCue)
	case kind == Rejected, kind == Curable && first:
		return p.wiring.Permanent(errOnCue)
	case kind == Flaky && first, kind == Ailing && c.Attempt <= AilingAttempts:
		return errOnCue
	case c.defers():
		return p.wiring.RetryAfter(errOnCue, Deferral)
	}

	p.hold(HoldBefore, c)
	time.Sleep(c.Payload.Work)
	if c.Apply != nil {
		if err := c.Apply(ctx); err != nil {
			if ctx.Err() != nil {
				// It was held up on cue, which must not use up its attempts.
				return p.wiring.Outage(err)
			}
			return err
		}
	}
	p.notes.write(Note{Step: Effect, Run: run})
	p.hold(HoldAfter, c)
	return nil
}

func (p *Probe) begin(c Call) (run uint64) {
	run = p.runs.Add(1)
	note := Note{Step: Began, Run: run, ID: c.Payload.ID, Route: c.Route, Decoding: c.decoding, Partition: p.place(c), Offset: c.Offset, Attempt: c.Attempt}
	if c.defers() {
		note.Deferral = Deferral
	}
	p.notes.write(note)
	return run
}

func (p *Probe) place(c Call) int32 { return Place(p.topics[c.Topic], c.Partition) }

func (p *Probe) end(run uint64, err error) {
	p.notes.write(Note{Step: Ended, Run: run, Error: errorText(err)})
}

// hold is deaf to the handler's context, as the worst handler would be.
func (p *Probe) hold(when Action, c Call) {
	if released, armed := p.cues.takeIn(p.topics[c.Topic], cue{do: when}, c.Payload.Made); armed {
		p.notes.write(Note{Step: Held, ID: c.Payload.ID, Partition: p.place(c), Offset: c.Offset})
		<-released
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
