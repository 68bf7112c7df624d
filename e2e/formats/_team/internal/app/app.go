// Package app passes each event on to its output, and counts the hop in it.
package app

import (
	"context"
	"log/slog"
	"os"
	"strconv"

	"example.com/deposits/internal/kafka"
)

// App holds up the events with one number, so that a test can kill it there.
type App struct {
	log  *slog.Logger
	held string
}

func New(_ context.Context, log *slog.Logger) (*App, error) {
	return &App{log: log, held: os.Getenv("HELD_NUMBER")}, nil
}

func Configure(*kafka.Config) error { return nil }
func (*App) Close() error           { return nil }

func (*App) Run(ctx context.Context, _ *kafka.Service) error {
	<-ctx.Done()
	return nil
}

func (a *App) pass(ctx context.Context, number int64, output kafka.Event) ([]kafka.Event, error) {
	if strconv.FormatInt(number, 10) == a.held {
		a.log.Info("held")
		<-ctx.Done()
		return nil, ctx.Err()
	}
	a.log.Info("handled")
	return []kafka.Event{output}, nil
}
