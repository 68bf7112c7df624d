package app

import (
	"example.com/deposits/internal/app/work"
	"example.com/deposits/internal/kafka"
)

func mustEncode(d work.Deposit) kafka.Event {
	event, err := Encode(Deposit(d))
	work.Must(err)
	return event
}
