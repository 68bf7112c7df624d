package hook

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/service"
)

var cueing sync.Mutex

// cued returns the fault of the first cue for any of the places, and uses that cue up if told to.
func cued(places []Place, useUp bool) Fault {
	cueing.Lock()
	defer cueing.Unlock()
	i := slices.IndexFunc(plan.Faults, func(c Cue) bool { return slices.Contains(places, c.Place) })
	if i < 0 {
		return ""
	}
	fault := plan.Faults[i].Fault
	if useUp {
		plan.Faults = slices.Delete(plan.Faults, i, i+1)
	}
	return fault
}

// around is the outermost middleware. A rollback is an outage, as a store's own would be, and
// so uses up none of the record's attempts.
func around(ctx context.Context, call service.Call, next func(context.Context) error) error {
	c := Call{Type: call.Type, Error: "it panicked"}
	for _, r := range call.Records {
		c.Places, c.IDs = append(c.Places, Place{r.Topic, r.Offset}), append(c.IDs, r.ID)
	}
	c.Fault = cued(c.Places, false)
	err := run(ctx, &c, next)
	switch {
	case c.Fault == Timeout && !plan.TimeoutsCount && !consumer.IsPermanent(err):
		return consumer.Outage(err)
	case c.Fault == Rollback:
		return consumer.Outage(errors.New("kgen verify fails this attempt on purpose"))
	case c.Fault == Kill:
		select {}
	}
	return err
}

// run calls the handler, and completes and notes c even if that panics.
func run(ctx context.Context, c *Call, next func(context.Context) error) (err error) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	if c.Fault == Timeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, time.Now())
		defer cancel()
	}
	started := begin(c.Fault == Hold)
	defer func() {
		c.Outlived = started.finish(end)
		if c.Error != "" && c.Fault != Timeout { // the others come after a success
			c.Fault = ""
		}
		cued(c.Places, c.Fault != "")
		note(Note{Call: c})
	}()
	if err = next(ctx); err == nil {
		c.Error = ""
	} else if err.Error() != "" {
		c.Error = err.Error()
	}
	return err
}
