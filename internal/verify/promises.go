package verify

import (
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// The faults that are part of the workload, and so meet all the others.
const (
	resentEvents  = "resent events"
	reusedIDs     = "reused ids"
	abortedInput  = "aborted input"
	poisonRecords = "poison records"
	failingKeys   = "failing keys"
	ignoredTypes  = "ignored types"
	unknownTypes  = "unknown types"
	otherFormats  = "other formats"
)

// A promise is a part of the guarantee that a history can contradict.
type promise struct {
	text   string
	checks []history.Promise
	needs  string // the one fault without which it is not tested at all
	// spansTopics says that it is checked on the history of all topics together.
	spansTopics bool
}

type promises []promise

func (p *promises) add(when bool, text, needs string, checks ...history.Promise) {
	if when {
		*p = append(*p, promise{text: text, checks: checks, needs: needs})
	}
}

func (p *promises) addSpanning(when bool, text string, check history.Promise) {
	if when {
		*p = append(*p, promise{text: text, checks: []history.Promise{check}, spansTopics: true})
	}
}

// promisesOf returns what the service promises for one of its topics.
func promisesOf(t scratch.Topic) promises {
	var p promises
	spec := t.Spec
	if t.Read {
		p.ofHandling(spec)
		p.ofTypes(t)
		p.ofOrder(spec)
		p.ofReading(spec)
		p.ofRetries(spec)
	}
	if t.Sent && spec.HasOutbox() {
		p.add(true, "Published if and only if committed", "", history.PublishedIfCommitted)
		p.add(spec.Ordering != specs.OrderNone, "A key is published in commit order", "", history.CommitOrder)
	} else if t.Sent {
		p.ofSending(spec)
	}
	return p
}

// promisesOfLife come last in the report, and hold for every topic.
func promisesOfLife() promises {
	var p promises
	p.add(true, "The service recovers and finishes", "", history.KeepsRunning, history.NothingStuck)
	p.add(true, "SIGTERM ends it in time", "SIGTERM", history.StopsWithin(shortShutdown+shutdownSlack))
	return p
}

// ofHandlerCalls adapts a promise about when and how often the handler runs.
func ofHandlerCalls(spec specs.Spec, check history.Promise) history.Promise {
	if spec.HandlesBatches() {
		return history.ApartFromDecoding(check)
	}
	return check
}

func (p *promises) ofTypes(t scratch.Topic) {
	p.add(t.Spec.Routed(), "Each record reaches only its own handler", "", history.TypesAreRouted)
	p.add(workload.HasUnknownTypes(t) && t.Spec.DeadLetters(), "An unknown type is dead-lettered", unknownTypes, history.UnknownTypesFail)
	p.add(workload.HasForeignRecords(t) && t.Spec.DeadLetters(), "Another format is dead-lettered", otherFormats, history.ForeignRecordsFail)
}

func (p *promises) ofHandling(spec specs.Spec) {
	atMostOnce := spec.Semantics == specs.AtMostOnce
	p.add(atMostOnce, "No record is handled twice", "", ofHandlerCalls(spec, history.NothingRepeated))
	p.add(!atMostOnce && !spec.Versioned(), "No record is lost", "", history.NothingLost)
	p.add(spec.Leased(), "Nothing runs again once marked done", "", history.NothingAfterTheMark)
	p.add(spec.Leased() && spec.RetriesDurably() && spec.Ordering == specs.OrderKey && !spec.HandlesBatches(),
		"A record that waited is marked done too", failingKeys, history.NothingAfterItsSuccessor)
	p.add(spec.Atomic(), "Each effect in the store happens once", "", history.EffectsOnce, history.NothingAfterTheMark)
	if workload.Reuses(spec) {
		skips := workload.SkipsReuses(spec)
		p.add(!skips, "A reused id is dead-lettered", reusedIDs, history.ReusedIDsFail)
		p.add(skips, "A reused id is skipped", reusedIDs, history.ReusedIDsAreSkipped)
	}

	each := func(check history.Promise) history.Promise { return history.InEachOutput(spec.Outputs, check) }
	p.add(spec.Transactional(), "Each output appears once", "", each(history.OutputsOnce), history.LettersOnce)
	p.add(spec.Processes() && atMostOnce, "No output appears twice", "", each(history.OutputsAtMostOnce))
	p.add(spec.Processes() && !atMostOnce && !spec.Transactional(), "No output is lost", "", each(history.OutputsAtLeastOnce))
	p.addSpanning(spec.Processes(), "A repeated output keeps its id", each(history.StableOutputIDs))

	if workload.Poisons(spec) {
		p.add(spec.DeadLetters(), "Failed records are dead-lettered whole", poisonRecords, history.PoisonIsKept)
	} else {
		p.add(true, "A failed record is never passed over", poisonRecords, history.PoisonIsKept)
	}
}

func (p *promises) ofOrder(spec specs.Spec) {
	p.add(spec.Versioned(), "A key's versions apply in order", "", history.VersionsInOrder)
	if spec.Ordering == specs.OrderNone {
		return
	}
	lane, noun := history.Lane(history.ByKey), "key"
	if spec.Ordering != specs.OrderKey {
		lane, noun = history.ByPartition, "partition"
	}
	inOrder := "A " + noun + "'s records run in order"
	switch {
	case spec.Versioned():
	case spec.Semantics == specs.AtMostOnce:
		p.add(true, inOrder, "", ofHandlerCalls(spec, history.InOrderInEachProcess(lane)))
	default:
		p.add(true, inOrder, "", ofHandlerCalls(spec, history.InOrder(lane)), history.EffectsInOrder(lane))
	}
	p.add(true, "A "+noun+" never runs twice at once", "", history.OneAtATime(lane))
}

func (p *promises) ofReading(spec specs.Spec) {
	delay := shorten(spec).Delay
	p.add(delay > 0, "No record runs before its delay", "", history.NeverEarly(delay))
	p.add(true, "Aborted records are never read", abortedInput, history.NothingInvented)
	p.add(spec.Semantics != specs.AtMostOnce, "No commit passes unfinished work", "", history.CommitsFollowWork)
	p.add(!spec.Atomic(), "No commit moves back", "", history.CommitsNeverRewind)
	p.add(spec.Atomic(), "Only a restore moves a commit back", "", history.CommitsNeverRewind)
}

func (p *promises) ofRetries(spec specs.Spec) {
	p.add(workload.Defers(spec), "A waiting record keeps its attempts and due time", failingKeys, history.WaitsSurvive)
	p.add(fault.ListsFinished(spec), "A clean restart repeats nothing finished", fault.RestartBehindStuck, history.RestartsRepeatNothing)
}

func (p *promises) ofSending(spec specs.Spec) {
	p.add(spec.Settings.Producer.Acks == "all", "Sends end as they were reported", "", history.SafeSendsArrive, history.OutcomesAreTrue)
	p.add(spec.Semantics == specs.AtMostOnce || spec.Batches(), "No send is stored twice", "", history.SendsStoredOnce)
	p.addSpanning(spec.Batches(), "A batch appears whole or not at all", history.BatchesAreWhole)
	// Without replies, a send on a cut connection can land after the next one.
	p.add(spec.Ordering != specs.OrderNone && spec.Settings.Producer.Acks != "0", "A key's sends arrive in order", "", history.SendOrder)
}
