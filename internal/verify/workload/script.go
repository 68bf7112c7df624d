// Package workload makes a run's numbered events. kgen writes some to the topic
// itself, and gives others to the service to send.
package workload

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/specs"
)

const (
	tick = 100 * time.Millisecond
	// poisonEvery, abortEvery and resendEvery are in ticks.
	poisonEvery, abortEvery, resendEvery = 4, 20, 2
	// slowPerTick is how many of a tick's handlers sleep, for up to maxWork.
	slowPerTick, maxWork = 10, 4 * time.Millisecond
	// senderKeys is how many keys a process sends under.
	senderKeys = 6
)

// An item is an event and the partition that kgen writes it to.
type item struct {
	probe.Event
	partition int32
}

// A script decides the events of one topic. It does no I/O, and a seed fixes its decisions.
type script struct {
	topic    scratch.Topic
	spec     specs.Spec // the topic's
	rand     *rand.Rand
	prefix   string // of its ids
	number   int
	keys     int
	versions map[string]int64
	sample   []item // to resend: one healthy event of each tick
	opening  []item // the first tick's healthy events, whose ids are reused
}

func newScript(topic scratch.Topic, prefix string, seed uint64) *script {
	return &script{
		topic: topic, spec: topic.Spec, prefix: prefix, rand: rand.New(rand.NewPCG(seed, uint64(topic.Index)<<8|uint64(prefix[0]))),
		keys: 4 * max(6, topic.Spec.Settings.Topic.Partitions), versions: make(map[string]int64),
	}
}

// Resends reports whether a service can tell that an event was sent again.
func Resends(spec specs.Spec) bool { return spec.IDKind() != specs.IDOffset || spec.Versioned() }

// Poisons reports whether a service goes on past a record that cannot succeed.
func Poisons(spec specs.Spec) bool { return spec.OnFailure != specs.Block }

func (s *script) payload(kind probe.Kind) probe.Payload {
	s.number++
	return probe.Payload{ID: probe.EventID(s.prefix+strconv.Itoa(s.number), s.topic.Index), Kind: kind, Route: s.route(), Made: time.Now().UnixNano()}
}

func (s *script) partition(key int) int32 { return int32(key % s.spec.Settings.Topic.Partitions) }

func (s *script) event(key string, kind probe.Kind) probe.Event {
	e := probe.Event{Key: key, Payload: s.payload(kind)}
	switch {
	case s.spec.Versioned() && (kind.Poison() || key == ""):
		// One that never applies would hold up all later versions of its key.
		e.Key, e.Payload.Version = e.Payload.ShownID(), 1
	case s.spec.Versioned():
		s.versions[key]++
		e.Payload.Version = s.versions[key]
	case s.spec.IDKind() == "key" || key == "":
		e.Key = e.Payload.ShownID()
	}
	return e
}

// burst returns events of one key, back to back: that is where order can break.
func (s *script) burst(kinds ...probe.Kind) []item {
	key := s.rand.IntN(s.keys)
	items := make([]item, len(kinds))
	for i, kind := range kinds {
		items[i] = item{s.event("k"+strconv.Itoa(key), kind), s.partition(key)}
	}
	return items
}

// input returns about n events for the given tick, and the troublesome ones that
// fall due with it.
func (s *script) input(turn, n int) []item {
	var items []item
	for len(items) < n {
		burst := s.burst(make([]probe.Kind, 1+s.rand.IntN(3))...)
		if s.spec.Versioned() && len(burst) == 3 && s.rand.IntN(n) < 5 {
			burst[0], burst[2] = burst[2], burst[0]
		}
		items = append(items, burst...)
	}
	for range slowPerTick {
		items[s.rand.IntN(len(items))].Payload.Work = time.Duration(s.rand.Int64N(int64(maxWork)))
	}
	s.sample = append(s.sample, items[s.rand.IntN(len(items))])
	if s.opening == nil {
		s.opening = slices.Clone(items)
	}

	if Resends(s.spec) && turn%resendEvery == 0 {
		// One follows its original closely, and one may come long after its commit.
		items = append(items, s.sample[len(s.sample)-1], s.sample[s.rand.IntN(len(s.sample))])
	}
	if Poisons(s.spec) && turn%poisonEvery == 0 {
		kinds := []probe.Kind{probe.Rejected, probe.Garbled, probe.Panics}
		items = append(items, s.burst(kinds[turn/poisonEvery%len(kinds)], probe.Healthy)...)
	}
	if turn%strayEvery == 0 {
		items = append(items, s.strays(turn/strayEvery)...)
	}
	// A retry may hold up a whole partition, which must have time to catch up.
	if c := s.spec.Settings.Consumer; turn%max(10, int(10*c.RetryBackoff/tick)) == 0 {
		if !Poisons(s.spec) {
			items = append(items, s.burst(probe.Curable, probe.Healthy)...)
		} else if c.MaxAttempts != 1 {
			items = append(items, s.burst(probe.Flaky, probe.Healthy)...)
		}
	}
	return items
}

// doomed returns the events of a transaction that is to be aborted.
func (s *script) doomed() []item {
	items := make([]item, 3)
	for i := range items {
		items[i] = item{s.event("", probe.Healthy), s.rand.Int32N(int32(s.spec.Settings.Topic.Partitions))}
	}
	return items
}

// send returns a few events of each script for a process to send together.
func send(process string, scripts []*script) probe.Command {
	first := scripts[0]
	c := probe.Command{Do: probe.Send, RollBack: first.spec.HasOutbox() && first.rand.IntN(5) == 0}
	for _, s := range scripts {
		s.addSends(&c, process)
	}
	return c
}

func (s *script) addSends(c *probe.Command, process string) {
	// A send's order is promised within a process, and the outbox's across them.
	if s.spec.HasOutbox() && !s.spec.Versioned() {
		process = "outbox"
	}
	key := s.rand.IntN(senderKeys)
	for range 2 + s.rand.IntN(3) {
		if s.spec.Batches() {
			key = s.rand.IntN(senderKeys)
		}
		name := process + "-k" + strconv.Itoa(key)
		if c.RollBack && s.spec.Versioned() {
			name = ""
		}
		e := s.event(name, probe.Healthy)
		e.Topic = s.topic.Declared
		c.Events = append(c.Events, withType(s.topic.Input, e))
	}
}
