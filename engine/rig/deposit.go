package rig

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/event"
)

const (
	deposits = 100 // in one run
	accounts = 10  // that take turns to get them
	amount   = 10  // of each
)

// Deposit is the demo's event.
type Deposit struct {
	Account string `json:"account"`
	Amount  int    `json:"amount"`
	Number  int    `json:"number"`  // counts all deposits, from 1
	Version int64  `json:"version"` // counts the account's deposits, from 1
}

// Message is what the demo's handlers get.
type Message = consumer.Message[Deposit]

// Decode is the demo's decode function.
func Decode(r consumer.Record) (d Deposit, err error) {
	var text json.RawMessage // any codec can give that
	if err = r.Unmarshal(&text); err == nil {
		err = json.Unmarshal(text, &d)
	}
	return d, err
}

// ID is the demo's id function, for an input whose ids come from one.
func ID(msg Message) (string, error) { return string(msg.Headers.Get(event.IDHeader)), nil }

// Version is the demo's version function, for a service that dedupes by version.
func Version(msg Message) (int64, error) { return msg.Value.Version, nil }

// newDeposits returns n deposits with new ids, keyed by their accounts.
func newDeposits(n int) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		d := Deposit{Account: fmt.Sprint("a", i%accounts), Amount: amount, Number: i + 1, Version: int64(i/accounts + 1)}
		events[i] = event.Event{ID: uuid.NewString(), Key: []byte(d.Account), Value: d.encode()}
	}
	return events
}

func (d Deposit) encode() []byte {
	value, _ := json.Marshal(d) // strings and integers always have an encoding
	return value
}
