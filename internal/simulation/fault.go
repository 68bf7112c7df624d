package simulation

import (
	"fmt"
	"slices"
	"time"
)

// Kind is a kind of fault.
type Kind string

// The kinds of fault. docs/simulation.md describes them.
const (
	Kill            Kind = "kill"
	Pause           Kind = "pause"
	Stop            Kind = "stop"
	Join            Kind = "join"
	LostReply       Kind = "lost reply"
	LateRequest     Kind = "late request"
	Cut             Kind = "cut from the brokers"
	RefusedWrites   Kind = "refused writes"
	DamagedMetadata Kind = "damaged metadata"
	LeaderMove      Kind = "leader move"
	CoordinatorMove Kind = "coordinator move"
	StoreOutage     Kind = "store outage"
	StoreRollback   Kind = "store rollback"
)

// Kinds lists them all.
var Kinds = []Kind{Kill, Pause, Stop, Join, LostReply, LateRequest, Cut, RefusedWrites, DamagedMetadata, LeaderMove, CoordinatorMove, StoreOutage, StoreRollback}

// Point is a place in a process's work at which a fault can wait for it. At a request,
// the broker has carried it out and the process has not heard so, unless the fault is a
// LateRequest.
type Point string

const (
	anywhere     Point = ""
	beforeEffect Point = "before an effect"
	afterEffect  Point = "after an effect"
	atProduce    Point = "at a produce"
	atCommit     Point = "at an offset commit"
	atEndTxn     Point = "at the end of a transaction"
	atJoin       Point = "at a join of the group"
	atStoreWrite Point = "after a write to the store"
)

// Fault is one step of a schedule.
type Fault struct {
	Number int
	Kind   Kind
	// At is when it strikes or, if it has a Point, begins to wait for any process to get there.
	At    time.Duration
	Point Point
	// Hold, at a point in the handler, blocks that handler for good, and delays the fault.
	Hold time.Duration
	// Length is how long it lasts. After a kill or a stop, that is until the restart.
	Length time.Duration
	victim int // chooses among the processes, if there is no Point
}

func (f Fault) String() string {
	text := fmt.Sprintf("%d. at %v: %s", f.Number, f.At.Round(time.Millisecond), f.Kind)
	if f.Point != anywhere {
		text += " " + string(f.Point)
	}
	if f.Hold > 0 {
		text += fmt.Sprintf(", once the handler has been blocked for %v", f.Hold.Round(time.Millisecond))
	}
	if f.Length > 0 {
		text += fmt.Sprintf(", for %v", f.Length.Round(time.Millisecond))
	}
	return text
}

func when[T any](holds bool, items ...T) []T {
	if !holds {
		return nil
	}
	return items
}

func drawFault(d dice, s Service) Fault {
	spec := s.Spec
	var (
		inHandler = when(spec.Consumes(), beforeEffect, afterEffect)
		inStore   = when(spec.HasSQL(), atStoreWrite)
		writes    = slices.Concat([]Point{atProduce}, when(spec.Consumes(), atCommit), when(spec.UsesTransactions(), atEndTxn))
		joins     = when(spec.Consumes(), atJoin)
	)
	f := Fault{At: d.between(50*time.Millisecond, busyFor), victim: d.IntN(6)}
	f.Kind = pick(d, slices.Concat(
		slices.Repeat([]Kind{Kill}, 7),
		[]Kind{Pause, Pause, Stop, LostReply, LostReply, LateRequest, Cut, RefusedWrites, LeaderMove},
		when(spec.Consumes(), Join, Stop),
		when(spec.Consumes() || spec.UsesTransactions(), CoordinatorMove),
		when(s.listsFinished(), DamagedMetadata),
		when(spec.HasSQL(), StoreOutage),
		when(spec.Atomic(), StoreRollback, StoreRollback, StoreRollback),
	)...)

	// Some outlast every timeout of the engine's requests and transactions.
	long := d.between(sessionTimeout+time.Second, 2*sessionTimeout)
	if d.oneIn(5) {
		long = d.between(8*time.Second, 17*time.Second)
	}
	brief := d.between(100*time.Millisecond, 2*time.Second)
	switch f.Kind {
	case Kill:
		f.Point, f.Length = pick(d, slices.Concat([]Point{anywhere}, inHandler, inHandler, inStore, writes, joins)...), brief
	case Stop:
		f.Point, f.Length = pick(d, append(inHandler, anywhere)...), brief
	case DamagedMetadata:
		f.Point, f.Hold, f.Length = beforeEffect, 2500*time.Millisecond, brief
	case Pause:
		f.Point, f.Length = pick(d, slices.Concat([]Point{anywhere}, inHandler, inStore, writes, joins)...), long
	case LostReply:
		f.Point = pick(d, slices.Concat(writes, joins, inStore)...)
	case LateRequest:
		f.Point, f.Length = pick(d, writes...), pick(d, long, d.between(8*time.Second, 13*time.Second))
	case Join:
		f.Length = 2*time.Second + brief
	case Cut:
		f.Length = pick(d, brief, long)
	case RefusedWrites, StoreOutage:
		f.Length = brief
	case StoreRollback:
		f.Length = pick(d, brief/4, 2*brief) // the age of the backup
	}
	if (f.Kind == Kill || f.Kind == Stop) && slices.Contains(inHandler, f.Point) && d.oneIn(2) {
		f.Hold = d.between(200*time.Millisecond, 2500*time.Millisecond)
	}
	return f
}
