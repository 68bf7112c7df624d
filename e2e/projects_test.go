package e2e

import (
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/verify/history"
)

// brisk shortens the waits that faults cause, and keeps the window small enough to fill.
const brisk = " --set consumer.commit_interval=50ms --set consumer.window_records=200" +
	" --set topic.partitions=4 --set service.shutdown_timeout=8s"

const (
	// manyCommits is the time to let pass when a wrong commit must have its chance.
	manyCommits   = time.Second
	windowRecords = 200
	delay         = 6 * time.Second
)

// Each project costs a build, so tests share these and differ by variables.
var (
	untouched   = project.Project{Name: "untouched", Flags: "--semantics at-least-once"}
	startLatest = project.Project{Name: "start-latest", Flags: "--semantics at-least-once --start latest" + brisk}
	delayed     = project.Project{Name: "delayed", Flags: "--profile delayed --delay " + delay.String() + brisk}

	atMostOnce      = probed("at-most-once", "--semantics at-most-once")
	atLeastOnce     = probed("at-least-once", "--semantics at-least-once")
	postgres        = probed("postgres", "--semantics exactly-once --dedupe postgres")
	processor       = probed("processor", "--semantics exactly-once --dedupe none --role processor")
	serverProcessor = probed("processor-server", "--semantics exactly-once --dedupe none --role processor --balancer server")
	plainProcessor  = probed("processor-at-least-once", "--semantics at-least-once --role processor")

	strictOrder = project.Project{Name: "strict-order", Probed: true,
		Flags: "--profile strict-order --set consumer.handler_timeout=2s"}
	eagerCommitter = project.Project{Name: "commit-1ms", Probed: true,
		Flags: "--semantics at-least-once --set consumer.commit_interval=1ms --set topic.partitions=4"}
)

func probed(name, flags string) project.Project {
	return project.Project{Name: name, Flags: flags + brisk, Probed: true}
}

// balancedBy returns the at-least-once project with a balancer.
func balancedBy(balancer string) project.Project {
	if balancer == "cooperative-sticky" {
		return atLeastOnce
	}
	return probed("balancer-"+balancer, "--semantics at-least-once --balancer "+balancer)
}

// What each guarantee promises.
var (
	atMostOncePromises = []history.Promise{
		history.NothingRepeated, history.NothingInvented, history.CommitsNeverRewind,
	}
	atLeastOncePromises = []history.Promise{
		history.NothingLost, history.NothingInvented, history.InOrder(history.ByKey), history.CommitsFollowWork, history.CommitsNeverRewind,
	}
	processorPromises = []history.Promise{
		history.OutputsOnce, history.StableOutputIDs, history.CommitsFollowWork, history.CommitsNeverRewind,
	}
	storePromises = []history.Promise{
		history.CommitsNeverRewind, // and the balances, which Verify checks wherever there are any
	}
)
