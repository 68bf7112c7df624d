package cli

import (
	"context"
	"flag"
	"os"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// Produce returns the command that sends standard input, given how to make an event
// of a line.
func (c Commands) Produce(parse func([]byte) (event.Event, error)) Command {
	lines := Lines{Parse: parse, Out: os.Stdout}
	var batch uint
	return Command{
		Name: "produce",
		Help: "Send each line of standard input as an event, and print its outcome",
		Flags: func(f *flag.FlagSet) {
			f.StringVar(&lines.IDField, "id-field", "", "take each event's id from this JSON `field`, so that sending a file twice repeats its ids")
			if c.Definition.SendsBatches() {
				f.UintVar(&batch, "batch", 0, "make a transaction of every `N` lines, instead of one of all")
			}
		},
		Run: c.connected(func(ctx context.Context, cfg service.Config) error {
			return c.Definition.WithHost(ctx, cfg, func(h *service.Host) error {
				lines.MaxBytes, lines.Progress = h.Definition.Producer.MaxRecordBytes, Terminal()
				return produce(ctx, h, lines, int(batch))
			})
		}),
	}
}

func produce(ctx context.Context, h *service.Host, lines Lines, batch int) error {
	if h.Definition.SendsBatches() {
		b := h.NewBatcher(".produce")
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
