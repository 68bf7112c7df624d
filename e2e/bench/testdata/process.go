package app

import (
	"context"

	"example.com/deposits/internal/kafka"
)

// Handle copies the deposit to the output topic.
func (a *App) Handle(_ context.Context, msg kafka.Message[Deposit]) ([]kafka.Event, error) {
	meter.Handle(msg.Value.Amount)
	output, err := Encode(msg.Value)
	return []kafka.Event{output}, err
}
