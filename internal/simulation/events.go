package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/kgen/kgen/specs"
)

// A temper is how an event behaves.
type temper int

const (
	healthy temper = iota
	flaky          // its first attempt fails
	ailing         // its first attempts ask for a later retry
	poison         // it is rejected for good or, in an outbox, rolled back
	curable        // its first attempt is rejected, where that blocks its partition
	aborted        // it is written in a transaction that aborts
)

const (
	ailingAttempts = 2
	deferral       = 1500 * time.Millisecond
)

// A scripted event is one record of the workload. A resend is a copy with a later time.
type scripted struct {
	// name is the record's value, and its ID in the history. It begins with its topic.
	name string
	// id is what the service sees. Each topic uses the same ones.
	id        string
	topic     string
	key       string
	partition int32
	version   int64
	temper    temper
	reuses    string // the name of the earlier event that has its id

	at, work time.Duration
}

// drawEvents returns bursts of events on a few keys.
func drawEvents(d dice, s Service) (events []*scripted) {
	spec := s.Spec
	const bursts, keys = 10, 7
	counts, versions := map[string]int{}, map[string]int64{}
	for burst := range time.Duration(bursts) {
		at := d.between(burst*busyFor/bursts, (burst+1)*busyFor/bursts)
		for range 1 + d.IntN(8) {
			topic, key := pick(d, spec.InputTopics()...), d.IntN(keys)
			counts[topic]++
			e := &scripted{
				name: fmt.Sprintf("%s-%d", topic, counts[topic]), id: fmt.Sprintf("e%d", counts[topic]),
				topic: topic, key: fmt.Sprintf("k%d", key), partition: int32(key % s.partitionsOfEach()),
				temper: drawTemper(d, spec), at: at, work: d.between(0, 10*time.Millisecond),
			}
			if d.oneIn(10) {
				e.work = d.between(100*time.Millisecond, 1200*time.Millisecond)
			}
			switch {
			case !spec.Versioned():
			case e.temper == poison || e.temper == aborted: // it would park the rest of its key
				e.key, e.version = e.id, 1
			default:
				versions[topic+e.key]++
				e.version = versions[topic+e.key]
			}
			events = append(events, e)
			if spec.Consumes() && d.oneIn(6) {
				events = append(events, echo(d, spec, pick(d, events...), at)...)
			}
		}
	}
	if spec.Versioned() {
		for range 5 {
			a, b := pick(d, events...), pick(d, events...)
			a.at, b.at = b.at, a.at
		}
		slices.SortStableFunc(events, func(a, b *scripted) int { return int(a.at - b.at) })
	}
	return events
}

func drawTemper(d dice, spec specs.Spec) temper {
	switch n := d.IntN(40); {
	case !spec.Consumes() && (n > 3 || !spec.HasOutbox()):
		return healthy
	case n < 2 && spec.OnFailure == specs.Block:
		return curable
	case n < 2 || !spec.Consumes():
		return poison
	case n < 3:
		return aborted
	case n < 6 && spec.Semantics != specs.AtMostOnce:
		return flaky
	case n < 10 && spec.RetriesDurably():
		return ailing
	default:
		return healthy
	}
}

// echo returns a resend of an earlier event, a different event under its id, or neither.
func echo(d dice, spec specs.Spec, earlier *scripted, at time.Duration) []*scripted {
	if earlier.temper != healthy || earlier.reuses != "" {
		return nil
	}
	again := *earlier
	again.at = at
	// Only order within the key says which of the two came first.
	if spec.KeepsIDs() && spec.Ordering != specs.OrderNone && spec.OnFailure != specs.Block && d.oneIn(3) {
		again.name, again.reuses = earlier.name+"-other", earlier.name
	}
	return []*scripted{&again}
}
