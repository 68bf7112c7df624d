package simulation

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/specs"
)

type promise = history.Promise

// promisesOf returns what a service promises for one topic. They are those of kgen verify.
func promisesOf(spec specs.Spec) []promise {
	life := []promise{history.KeepsRunning, history.StopsWithin(stopLimit)}
	if spec.Consumes() {
		return slices.Concat(life, ofHandling(spec), ofOrder(spec))
	}
	if spec.HasOutbox() {
		return append(life, history.OnlySendsArrive, history.PublishedIfCommitted, history.CommitOrder)
	}
	return slices.Concat(life,
		[]promise{history.OnlySendsArrive, history.SafeSendsArrive, history.OutcomesAreTrue, history.SendOrder},
		when[promise](spec.Semantics != specs.AtLeastOnce, history.SendsStoredOnce),
	)
}

func promisesAcrossTopics(spec specs.Spec) []promise {
	return append(when[promise](spec.Batches(), history.BatchesAreWhole), history.StableOutputIDs)
}

func ofHandling(spec specs.Spec) []promise {
	always := []promise{history.NothingStuck, history.NothingInvented, history.CommitsNeverRewind, history.NeverEarly(spec.Delay)}
	if spec.Semantics == specs.AtMostOnce {
		return append(always, history.NothingRepeated, history.OutputsAtMostOnce)
	}
	// Without key order, a version is also parked while the one before it waits for a retry,
	// and the history cannot see that. Each record of the key then tries the parked one.
	parksAnyVersion := spec.Versioned() && spec.Ordering == specs.OrderNone && spec.RetriesDurably()
	return slices.Concat(always,
		[]promise{history.PoisonIsKept},
		when(!parksAnyVersion, unlessRestored(spec.Versioned() && spec.Ordering == specs.OrderNone, history.CommitsFollowWork)),
		when[promise](!spec.Versioned(), history.NothingLost),
		when[promise](spec.HasStore(), history.ReusedIDsFail),
		when[promise](spec.HasStore() && !parksAnyVersion, history.NothingAfterTheMark),
		when[promise](spec.Atomic(), history.EffectsOnce),
		when[promise](spec.Transactional(), history.OutputsOnce, history.LettersOnce),
		when[promise](spec.Processes() && !spec.Transactional(), history.OutputsAtLeastOnce),
		when[promise](spec.RetriesDurably() && !parksAnyVersion, waitsSurvive),
		when[promise](spec.RetriesDurably() && spec.Leased() && spec.Ordering == specs.OrderKey && !spec.HandlesBatches(), history.NothingAfterItsSuccessor),
	)
}

// unlessRestored drops a promise from a run with a restore, if that applies. Without key order,
// a version is parked while the store lacks the one before it, which the history cannot see.
func unlessRestored(applies bool, p promise) promise {
	return func(h history.History) []history.Violation {
		if applies && len(h.Restores) > 0 {
			return nil
		}
		return p(h)
	}
}

// waitsSurvive excuses a process that was out of the brokers' reach, as the history does one
// that was paused. It may have lost its partitions unawares, and still be retrying.
func waitsSurvive(h history.History) []history.Violation {
	h.Processes = slices.Clone(h.Processes)
	for _, f := range h.Faults {
		if strings.Contains(f.Name, string(Cut)) || strings.Contains(f.Name, string(LateRequest)) {
			h.Processes = append(h.Processes, history.Process{Name: f.Process, Pauses: []history.Span{f.Span}})
		}
	}
	return history.WaitsSurvive(h)
}

func ofOrder(spec specs.Spec) []promise {
	lane := history.Lane(history.ByPartition)
	if spec.Ordering == specs.OrderKey {
		lane = history.ByKey
	}
	ordered, atMostOnce := spec.Ordering != specs.OrderNone, spec.Semantics == specs.AtMostOnce
	return slices.Concat(
		when[promise](spec.Versioned(), history.VersionsInOrder),
		when(ordered, history.OneAtATime(lane)),
		when(ordered && atMostOnce, history.InOrderInEachProcess(lane)),
		when(ordered && !atMostOnce && !spec.Versioned(), history.InOrder(lane), history.EffectsInOrder(lane)),
	)
}
