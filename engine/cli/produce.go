package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Produce returns the command that sends standard input, given how to make an event
// of a line. If parse is nil, each line is an event's value.
func (c Commands) Produce(parse func([]byte) (event.Event, error)) Command {
	lines := Lines{Out: os.Stdout}
	var batch uint
	var topic, eventType, keyField string
	return Command{
		Name: "produce",
		Help: "Send each line of standard input as an event, and print its outcome",
		Flags: func(f *flag.FlagSet) {
			f.StringVar(&lines.IDField, "id-field", "", "take each event's id from this JSON `field`, so that sending a file twice repeats its ids")
			f.StringVar(&keyField, "key-field", "", "take each event's key from this JSON `field`, with dots between nested names")
			if c.Definition.SeveralDestinations() {
				f.StringVar(&topic, "topic", "", "the `topic` to send to (default: the first)")
			}
			if c.Definition.HasTypes() {
				f.StringVar(&eventType, "type", "", "the events' `type`, if the topic has types and the lines do not give one")
			}
			if c.Definition.SendsBatches() {
				f.UintVar(&batch, "batch", 0, "make a transaction of every `N` lines, instead of one of all")
			}
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			return c.Definition.WithHost(ctx, cfg, func(h *service.Host) error {
				place, err := h.ProducerConfig().Topics().Index(topic)
				if err != nil {
					return fmt.Errorf("--topic: %w", err)
				}
				if err := h.LookUpSchemas(ctx); err != nil {
					return err
				}
				lines.Parse = keyed(parse, event.Field(keyField), cfg.Formats[h.Destinations()[place].Name].Key.Codec != nil)
				lines.Parse, lines.Seal = addressed(lines.Parse, topic, h.Typist(eventType)), h.Sealer()
				lines.MaxBytes, lines.Progress = h.Definition.Producer.MaxRecordBytes, terminal()
				return h.Permitted(ctx, acl.Produce, func(ctx context.Context) error { return produce(ctx, h, lines, int(batch)) })
			})
		}),
	}
}

// keyed returns a parse function that replaces each event's key with a field of its line, if
// key is set. Only a key with a schema can be more than text. parse may be nil.
func keyed(parse func([]byte) (event.Event, error), key event.Field, keyHasSchema bool) func([]byte) (event.Event, error) {
	return func(line []byte) (e event.Event, err error) {
		if e.Value = line; parse != nil {
			e, err = parse(line)
		}
		if err != nil || key == "" {
			return e, err
		}
		switch raw, text := key.JSON(line), key.ID(line); {
		case keyHasSchema && raw != nil && string(raw) != "null":
			e.Key, e.KeyData = nil, raw
		case text != "":
			e.Key, e.KeyData = []byte(text), nil
		default:
			return e, fmt.Errorf("--key-field needs a JSON object with a string or a number in field %q", key)
		}
		return e, nil
	}
}

// addressed returns a parse function whose events have their type, and go to topic if
// that is set.
func addressed(parse func([]byte) (event.Event, error), topic string, typed func(event.Event) (event.Event, error)) func([]byte) (event.Event, error) {
	return func(line []byte) (event.Event, error) {
		e, err := parse(line)
		if err != nil {
			return e, err
		}
		e.Topic = cmp.Or(topic, e.Topic)
		return typed(e)
	}
}

func produce(ctx context.Context, h *service.Host, lines Lines, batch int) error {
	if h.Definition.SendsBatches() {
		b := h.NewBatcher(service.ProduceSuffix)
		return Serve(ctx, h.Config.ShutdownTimeout, b.Close, func(ctx context.Context) error { return lines.SendBatches(ctx, b, os.Stdin, batch) })
	}
	settings := h.ProducerConfig()
	settings.KeepFailing = true // a line is sent before the outcome of the last is known
	p, err := h.NewProducer(ctx, settings)
	if err != nil {
		return err
	}
	return Serve(ctx, h.Config.ShutdownTimeout, p.Close, func(ctx context.Context) error { return lines.Send(ctx, p, os.Stdin) })
}
