package app

import (
	"context"
	"errors"

	"example.com/deposits/internal/kafka"
)

var errFailing = errors.New("this account's endpoint is down")

// Handle does the job's work, but for the keys that the job has fail.
func (a *App) Handle(_ context.Context, msg kafka.Message[Deposit]) error {
	switch {
	case !meter.Fails(msg.Value.Amount):
		meter.Handle(msg.Value.Amount)
		return nil
	case meter.Deferral > 0:
		return kafka.RetryAfter(errFailing, meter.Deferral)
	default:
		return errFailing
	}
}
