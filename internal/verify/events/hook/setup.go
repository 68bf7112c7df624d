package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Encode is the work of EncodeCommand. It is done in the team's program, which has their
// schemas and their ParseLine, if any.
func Encode(ctx context.Context, d service.Definition, cfg service.Config, parse func([]byte) (event.Event, error)) error {
	var events []Event
	text, err := os.ReadFile(plan.Events)
	if err == nil {
		err = json.Unmarshal(text, &events)
	}
	if err != nil {
		return err
	}
	for i := range events {
		if err := events[i].encode(ctx, d, cfg, parse); err != nil {
			events[i].Problem = err.Error()
			break
		}
	}
	if text, err = json.Marshal(events); err != nil {
		return err
	}
	return os.WriteFile(plan.Events, text, 0o600)
}

func (e *Event) encode(ctx context.Context, d service.Definition, cfg service.Config, parse func([]byte) (event.Event, error)) (err error) {
	if e.Ready {
		return nil
	}
	sent := event.Event{Value: e.Value, Headers: e.Headers}
	if e.Plain && parse != nil {
		if sent, err = parse(e.Value); err != nil {
			return fmt.Errorf(`ParseLine refuses it: %w; to send it even so, write it as {"key":KEY,"value":VALUE}`, err)
		}
	}
	if sent.Topic, sent.ID = e.Topic, cmp.Or(e.ID, sent.ID); e.Key != nil {
		sent.Key, sent.KeyData = e.Key, nil
	}
	r, err := d.InputRecord(ctx, cfg, sent, e.Type)
	if err == nil {
		*e = Event{Line: e.Line, Topic: e.Topic, Key: r.Key, Value: r.Value, Headers: r.Headers, Ready: true}
	}
	return err
}
