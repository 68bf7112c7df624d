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
	Partition int32
	Offset    int64
	Attempt   int
	// Apply, if set, puts the event's effect in the store. Without it, the note
	// is the effect.
	Apply func(context.Context) error
}

// Decode is the service's decode function.
func (p *Probe) Decode(value []byte, partition int32, offset int64) (Payload, error) {
	payload, err := ParsePayload(value)
	if err == nil && payload.Kind == Garbled {
		err = errOnCue
		p.end(p.begin(Call{Payload: payload, Partition: partition, Offset: offset}), err)
	}
	return payload, err
}

// Handle is the service's handler.
func (p *Probe) Handle(ctx context.Context, c Call) (err error) {
	run := p.begin(c)
	defer func() { p.end(run, err) }()

	switch kind, first := c.Payload.Kind, c.Attempt == 1; {
	case kind == Panics:
		err = errOnCue // for the note
		panic(err)
	case kind == Rejected, kind == Curable && first:
		return p.wiring.Permanent(errOnCue)
	case kind == Flaky && first:
		return errOnCue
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
	p.notes.write(Note{Step: Began, Run: run, ID: c.Payload.ID, Partition: c.Partition, Offset: c.Offset})
	return run
}

func (p *Probe) end(run uint64, err error) {
	p.notes.write(Note{Step: Ended, Run: run, Error: errorText(err)})
}

// hold is deaf to the handler's context, as the worst handler would be.
func (p *Probe) hold(when Action, c Call) {
	if released, armed := p.cues.take(cue{do: when}, c.Payload.Made); armed {
		p.notes.write(Note{Step: Held, ID: c.Payload.ID, Partition: c.Partition, Offset: c.Offset})
		<-released
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
