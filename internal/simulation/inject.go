package simulation

import (
	"slices"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
)

// trapLife is how long a fault waits for a process to reach its point.
const trapLife = 4 * time.Second

// A trap is a fault that waits at its point.
type trap struct {
	Fault
	caught chan *process
}

// inject plays one fault, and counts it if there is evidence that it fired.
func (w *world) inject(f Fault) {
	time.Sleep(f.At)
	var victim *process
	if !slices.Contains([]Kind{Join, RefusedWrites, LeaderMove, CoordinatorMove, StoreRollback}, f.Kind) {
		if victim = w.catch(f); victim == nil {
			return
		}
	}
	noted := history.Fault{Span: history.Span{From: time.Now()}, Name: f.String()}
	w.locked(func() {
		if victim != nil {
			noted.Process = victim.Name
		}
		w.say("fault %s %s", f, noted.Process)
	})
	if w.carryOut(f, victim) {
		noted.To = time.Now().Add(2 * sessionTimeout)
		w.locked(func() {
			w.faults = append(w.faults, noted)
			w.fired[f.Kind]++
		})
	}
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// catch returns the process that a fault has struck, or nil.
func (w *world) catch(f Fault) (victim *process) {
	t := &trap{f, make(chan *process, 1)}
	w.locked(func() {
		if f.Point != anywhere {
			w.traps = append(w.traps, t)
		} else if candidates := w.undisturbed(); len(candidates) > 0 {
			t.spring(candidates[f.victim%len(candidates)])
		}
	})
	select {
	case victim = <-t.caught:
		return victim
	case <-time.After(trapLife):
	}
	w.locked(func() {
		w.traps = slices.DeleteFunc(w.traps, func(other *trap) bool { return other == t })
		close(t.caught)
	})
	return <-t.caught
}

// undisturbed returns the processes that a fault can strike. The caller holds mu.
func (w *world) undisturbed() []*process {
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return !p.undisturbed() })
}

// pass tells the traps that a process is at a point, and returns the fault that strikes it
// there, or the zero Fault. Only a LateRequest strikes a request that has yet to arrive.
func (p *process) pass(at Point, arriving bool) (f Fault) {
	p.locked(func() {
		w := p.w
		i := slices.IndexFunc(w.traps, func(t *trap) bool { return t.Point == at && (t.Kind == LateRequest) == arriving })
		if i >= 0 && p.undisturbed() {
			f = w.traps[i].Fault
			w.traps[i].spring(p)
			w.traps = slices.Delete(w.traps, i, i+1)
		}
	})
	return f
}

// spring does the part of a fault that must happen at its very point. The caller holds mu.
func (t *trap) spring(p *process) {
	switch t.Kind {
	case Pause:
		p.pause()
	case Kill, Stop, DamagedMetadata:
		p.downtime, p.doomed, p.damaging = t.Length, true, t.Kind == DamagedMetadata
		if t.Hold == 0 {
			t.finish(p)
		}
	}
	t.caught <- p
}

// finish ends a fault's victim. The caller holds mu.
func (f Fault) finish(p *process) {
	if f.Kind == Stop {
		p.stop()
	} else {
		p.kill()
	}
}

// carryOut does the rest of a fault, and reports whether it fired.
func (w *world) carryOut(f Fault, p *process) (fired bool) {
	switch f.Kind {
	case Kill, Stop, DamagedMetadata:
		if f.Hold > 0 {
			time.Sleep(f.Hold)
			p.locked(func() { f.finish(p) })
		}
		<-p.life.Done()
		w.locked(func() { fired = f.Kind == Kill && p.Killed || f.Kind == Stop && !p.Stopped.IsZero() || p.damaged })
	case Pause:
		var before int
		w.locked(func() { before = p.held })
		time.Sleep(f.Length)
		p.locked(func() {
			fired = p.held > before
			p.resume()
		})
	case Join:
		guest := w.start(string(rune('b' + f.Number)))
		time.Sleep(f.Length)
		guest.locked(guest.stop)
		<-guest.life.Done()
		w.locked(func() { fired = guest.worked })
	case LostReply, LateRequest: // the connection that sprang the trap does it
		time.Sleep(f.Length)
		return true
	case Cut:
		return w.during(&p.cutOff, f.Length, p.hangUp)
	case StoreOutage:
		return w.during(&p.noStore, f.Length, func() {})
	case RefusedWrites:
		return w.during(&w.refusing, f.Length, func() {})
	case LeaderMove:
		return w.cluster.moveLeaders()
	case CoordinatorMove:
		return w.cluster.moveCoordinators()
	case StoreRollback:
		return w.rollBack(f.Length)
	}
	return fired
}

// during opens a window, and reports whether it made anything fail.
func (w *world) during(failing *window, length time.Duration, begin func()) (fired bool) {
	var before int
	w.locked(func() {
		before = failing.hits
		failing.open(length)
		begin()
	})
	time.Sleep(length)
	w.locked(func() { fired = failing.hits > before })
	return fired
}

// rollBack takes a backup of the store and restores it once it is old enough and lacks an
// effect. It reports whether that erased any.
func (w *world) rollBack(age time.Duration) bool {
	taken := time.Now()
	backup, effects := w.store.backUp()
	time.Sleep(age)
	for giveUp := time.Now().Add(trapLife); len(w.store.effects()) == effects && time.Now().Before(giveUp); {
		time.Sleep(50 * time.Millisecond)
	}
	erased := w.store.restore(backup)
	w.locked(func() {
		w.say("the store is restored, and loses the effects of %v", erased)
		for topic, book := range w.books {
			healing := history.Span{From: time.Now(), To: time.Now().Add(time.Hour)}
			book.Restores = append(book.Restores, history.Restore{Span: healing, Backup: taken, Effects: w.ofTopic(topic, erased)})
		}
	})
	return len(erased) > 0
}

func (w *world) ofTopic(topic string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return w.script[name].topic != topic })
}
