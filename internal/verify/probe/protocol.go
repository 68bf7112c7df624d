// Package probe is the program that kgen verify runs in place of a service: the
// project's wiring around a handler that reports each step, and blocks on cue.
//
// Its files are compiled into the project as a main package, so they import only
// what every project requires. Commands come as JSON lines on standard input.
// Notes leave the same way on standard output, unbuffered, so a kill loses none.
package probe

import (
	"cmp"
	"encoding/json"
	"time"
)

// Kind says how the handler treats an event.
type Kind string

// The kinds of event.
const (
	Healthy  Kind = ""
	Flaky    Kind = "flaky"    // its first attempt fails
	Curable  Kind = "curable"  // its first attempt fails with a permanent error
	Rejected Kind = "rejected" // every attempt does
	Ailing   Kind = "ailing"   // its first AilingAttempts fail
	Deferred Kind = "deferred" // its first DeferredAttempts ask for a retry after Deferral
	Panics   Kind = "panics"
	Garbled  Kind = "garbled" // it cannot be decoded
	Ignored  Kind = "ignored" // its type is one that the service passes over
	Unknown  Kind = "unknown" // its type is neither handled nor ignored
	Foreign  Kind = "foreign" // it is plain JSON, in a topic that has a schema or an envelope
)

// How long the events that wait for a durable retry go on failing. They count attempts
// and not time, so a slow machine sees as many failures as a fast one.
const (
	AilingAttempts   = 5
	DeferredAttempts = 2
	Deferral         = 2 * time.Second
)

// Poison reports whether no attempt at such an event can succeed.
func (k Kind) Poison() bool { return k == Rejected || k == Panics || k == Garbled }

// Payload is what an event of the workload says. Its numbers are JSON strings, which every
// codec gives back as they were.
type Payload struct {
	ID      string        `json:"id"`
	Made    int64         `json:"made,string"` // in Unix nanoseconds
	Kind    Kind          `json:"kind,omitempty"`
	Version int64         `json:"version,string"`
	Work    time.Duration `json:"work,string"`
	// Reuses is the ID of an earlier event, whose id this one shows to the service.
	Reuses string `json:"reuses,omitempty"`
	// Route names the handler that it is for, if the service has routes: its type, or else its topic.
	Route string `json:"route,omitempty"`
}

// ShownID is the id under which the service is to know the event.
func (p Payload) ShownID() string {
	shown, _ := SplitID(cmp.Or(p.Reuses, p.ID))
	return shown
}

// An envelope leaves the value's other fields free for the project's id.
type envelope struct {
	Payload Payload `json:"kgen_verify"`
}

// Value returns p as a record's value, which is a JSON object.
func (p Payload) Value() []byte {
	value, _ := json.Marshal(envelope{p}) // strings and numbers always encode
	return value
}

// ParsePayload undoes Value.
func ParsePayload(value []byte) (Payload, error) {
	var e envelope
	err := json.Unmarshal(value, &e)
	return e.Payload, err
}

// Key is a record's key, where keys have a schema.
type Key struct {
	Key string `json:"key"`
}

// KeyJSON returns a plain key as a Key in JSON.
func KeyJSON(key []byte) []byte {
	text, _ := json.Marshal(Key{string(key)}) // a string always encodes
	return text
}

// Event is a payload with its key.
type Event struct {
	Key     string  `json:"key"`
	Payload Payload `json:"payload"`
	// Topic is the declared name of where to send it.
	Topic string `json:"topic,omitempty"`
	// An event's type is in the header TypeHeader, or in a field of the value Typed.
	TypeHeader string `json:"type_header,omitempty"`
	Typed      []byte `json:"typed,omitempty"`
}

// Value returns the value of the event's record.
func (e Event) Value() []byte {
	if e.Typed != nil {
		return e.Typed
	}
	return e.Payload.Value()
}

// Action is what a command asks for.
type Action string

// The actions. Release ends all that last.
const (
	Send       Action = "send"
	HoldBefore Action = "hold-before" // block the next healthy event of each input before its effect
	HoldAfter  Action = "hold-after"  // or after it
	HoldReply  Action = "hold-reply"  // keep the next reply to Request from the client
	LoseReply  Action = "lose-reply"  // or close its connection in place of it
	Refuse     Action = "refuse"      // have the brokers refuse every write
	Damage     Action = "damage"      // alter the list of finished records in every commit
	Cut        Action = "cut"         // close every connection to the brokers
	Isolate    Action = "isolate"     // and allow no new one
	Release    Action = "release"
)

// Command is one line of a probe's input.
type Command struct {
	Do      Action `json:"do"`
	Request int16  `json:"request,omitempty"` // a Kafka API key
	// Since limits a hold to events made after it. One that an earlier process
	// had handled could not show a loss.
	Since    int64   `json:"since,omitempty"`
	Events   []Event `json:"events,omitempty"`
	RollBack bool    `json:"roll_back,omitempty"` // the outbox transaction of Events
}

// Step is what a note is about.
type Step string

// The steps.
const (
	Ready     Step = "ready"
	Joined    Step = "joined" // its consumer group, for the first time
	Began     Step = "began"
	Effect    Step = "effect"
	Ended     Step = "ended"
	Returned  Step = "returned" // the handler, with success for all of Runs
	Held      Step = "held"     // a handler or a reply
	Tampered  Step = "tampered" // a connection, a request or a reply
	Committed Step = "committed"
	Queued    Step = "queued" // a broker has stored Data in a retry topic
	Sent      Step = "sent"
)

// Note is one line of a probe's output. Times are Unix nanoseconds, and
// partitions are numbered by Place.
type Note struct {
	Step      Step            `json:"step"`
	Time      int64           `json:"time"`
	Run       uint64          `json:"run,omitempty"` // numbers the handler's calls
	Runs      []uint64        `json:"runs,omitempty"`
	ID        string          `json:"id,omitempty"`
	Route     string          `json:"route,omitempty"`
	Decoding  bool            `json:"decoding,omitempty"`
	Partition int32           `json:"partition,omitempty"`
	Offset    int64           `json:"offset,omitempty"`
	Attempt   int             `json:"attempt,omitempty"`
	Deferral  time.Duration   `json:"deferral,omitempty"` // that the call will ask for
	Outcome   string          `json:"outcome,omitempty"`
	Error     string          `json:"error,omitempty"`
	Asked     int64           `json:"asked,omitempty"` // when a commit left
	Offsets   map[int32]int64 `json:"offsets,omitempty"`
	// Listing are the partitions whose commit lists records that finished above it.
	Listing []int32 `json:"listing,omitempty"`
	Data    []byte  `json:"data,omitempty"`
}

// The outcomes of an outbox transaction. Those of a send are the producer's own.
const (
	Enqueued   = "enqueued"
	RolledBack = "rolled back"
	InDoubt    = "unknown"
)

// The tables in which a probe leaves the id of each event that it applied or
// enqueued, in that same transaction.
const (
	EffectsTable = "kgen_verify_effects"
	WritesTable  = "kgen_verify_writes"
)

// EffectsKey names the Redis list that stands for EffectsTable.
func EffectsKey(group string) string { return "kgen:1:" + group + ":verify-effects" }
