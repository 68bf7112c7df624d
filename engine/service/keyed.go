package service

import (
	"fmt"

	"github.com/kgen/kgen/engine/event"
)

// keyed adds to a compacted topic's stamp the check that an event has a key. The brokers would
// refuse it too, but only after an outbox or a spool had accepted it.
func (h *Host) keyed(to Destination, stamp event.Stamp) event.Stamp {
	if !h.Definition.Topics.Retention[to.Name].Compacts() {
		return stamp
	}
	return func(e event.Event, id string) (_ event.Event, err error) {
		if stamp == nil {
			e.ID = id
		} else if e, err = stamp(e, id); err != nil {
			return e, err
		}
		if e.Key == nil && e.KeyData == nil {
			return e, fmt.Errorf("the event has no key, and %s is compacted: set its Key", to.Topic)
		}
		return e, nil
	}
}
