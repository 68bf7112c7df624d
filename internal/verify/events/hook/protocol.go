// Package hook is what kgen verify --events compiles into the team's program. It keeps the
// service to the scratch servers, places faults around the handler, and notes what happens.
//
// It is only ever in a build that verify makes for itself, so no service that is shipped
// has it. Its files import only what every project requires.
package hook

import (
	"time"

	"github.com/kgen/kgen/engine/event"
)

// PlanVariable holds a process's Plan, in JSON.
const PlanVariable = "KGEN_VERIFY_PLAN"

// Plan says what one process is to do.
type Plan struct {
	// Dir is the project's folder, in which the program runs.
	Dir string
	// Variables, each NAME=VALUE, are all that the service's settings are read from.
	Variables []string
	// Commands are those of the program to run, one after another.
	Commands [][]string
	// Events is a file of JSON, whose Event values EncodeCommand makes ready to send.
	Events string
	// Notes is the file to which each Note is added, as a JSON line.
	Notes  string
	Faults []Cue
	// TimeoutsCount is set if a Timeout may use up one of the record's attempts, as a real one does.
	TimeoutsCount bool
}

// EncodeCommand is a command that the hook adds to the program's.
const EncodeCommand = "kgen-verify-encode"

// Event is a line of the team's file.
type Event struct {
	Line       int
	Topic      string
	Key, Value []byte
	Headers    event.Headers
	// ID and Type are empty unless they are still to be put on the record.
	ID, Type string
	// Plain is set if Value is a line as the produce command takes it.
	Plain bool
	// Ready is set once the key, the value and the headers are those of the record.
	Ready bool
	// Problem says why it cannot be made ready.
	Problem string
}

// Place is where a record is. Each topic has one partition.
type Place struct {
	Topic  string
	Offset int64
}

// Fault is something that the hook does to one call of a handler.
type Fault string

// The faults.
const (
	Timeout  Fault = "timeout"  // the call's context has ended before it begins
	Rollback Fault = "rollback" // the attempt fails once the handler has succeeded
	Kill     Fault = "kill"     // the call never returns once the handler has succeeded, and awaits its kill
	Hold     Fault = "hold"     // the goroutines that the handler starts and does not wait for never run
)

// Cue asks for a fault in a call that has a record. It lasts until that fault has happened.
type Cue struct {
	Place
	Fault Fault
}

// Note reports either a call or the service's progress.
type Note struct {
	Time     time.Time
	Call     *Call      `json:",omitempty"`
	Progress []Progress `json:",omitempty"`
}

// Call is a call of a handler, inside the team's middleware, that has ended.
type Call struct {
	Places []Place
	IDs    []string
	Type   string
	// Error is the handler's own, whatever the fault then did.
	Error string
	Fault Fault
	// Outlived says where each goroutine was started that the handler left behind.
	Outlived []string
}

// Progress is how far the service is in one input.
type Progress struct {
	Topic     string
	Committed int64
	// Busy is set while any record is unfinished, or waits in the retry topic.
	Busy bool
	// Failures and Error are those of the oldest unfinished record.
	Failures int
	Error    string
}
