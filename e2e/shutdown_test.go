package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/probe"
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/internal/verify/history"
)

const shutdownTimeout = 4 * time.Second

var shortShutdown = rig.Env("SHUTDOWN_TIMEOUT=" + shutdownTimeout.String())

// requireTimelyExit allows a little for a busy machine to schedule the exit and to notice it.
func requireTimelyExit(t *testing.T, signalled time.Time) {
	t.Helper()
	if took := time.Since(signalled); took > shutdownTimeout+2*time.Second {
		t.Errorf("the exit took %s, with a deadline of %s", took, shutdownTimeout)
	}
}

func TestInterruptedWorkIsNeitherCommittedNorDeadLettered(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name     string
		project  project.Project
		action   probe.Action
		message  string
		promises []history.Promise
	}{
		{"handler is cancelled", atLeastOnce, probe.Wait, probe.LogHeld, atLeastOncePromises},
		{"handler never returns", atLeastOnce, probe.Hold, probe.LogHeld, atLeastOncePromises},
		{"in backoff", atLeastOnce, probe.Fail, probe.LogFailed, atLeastOncePromises},
		{"in a Kafka transaction", processor, probe.Hold, probe.LogHeld, processorPromises},
		{"in a store transaction", postgres, probe.Hold, probe.LogHeld, storePromises},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project, rig.InputTopic(1), shortShutdown)
			r.Send(rig.Deposits(0, 0, 20)...)
			a := r.Start("a", rig.Rules(probe.Rule{Do: test.action, ID: rig.Nth(10).ID}))
			a.AwaitLog(1, test.message)

			signalled := time.Now()
			a.Stop()
			requireTimelyExit(t, signalled)
			if got := r.Committed()[0]; got > 10 {
				t.Errorf("committed %d with offset 10 unfinished", got)
			}

			r.Start("a")
			r.Verify(test.promises...)
			requireDeadLetters(t, r)
		})
	}
}

func TestStopUnderLoadRepeatsNothing(t *testing.T) {
	t.Parallel()
	r := lab.New(t, atLeastOnce)
	load := r.StartLoad()
	for range 3 {
		a := r.Start("a", slowWork)
		a.AwaitLog(100, rig.LogHandled)
		a.Stop()
	}
	load.Stop()
	r.Start("a")
	r.Verify(append(atLeastOncePromises, history.NothingRepeated)...)
}

// This test freezes the cluster, so it does not run beside the others.
func TestStopMeetsItsDeadlineWithoutBrokers(t *testing.T) {
	lab := disruptibleLab(t)
	kafka := lab.Servers.Kafka

	type service struct {
		project  project.Project
		promises []history.Promise
		rig      *rig.Rig
		instance *rig.Instance
		hold     rig.Cue
	}
	services := []*service{
		{project: atLeastOnce, promises: atLeastOncePromises},
		{project: processor, promises: processorPromises},
	}
	for _, s := range services {
		s.rig = lab.New(t, s.project, rig.InputTopic(1), shortShutdown)
	}
	for _, s := range services {
		s.hold = s.rig.NewCue()
		s.rig.Send(rig.Deposits(0, 0, 20)...)
		s.instance = s.rig.Start("a", rig.Rules(probe.Rule{Do: probe.Hold, ID: rig.Nth(10).ID, While: s.hold.File}))
		s.instance.AwaitLog(1, probe.LogHeld)
	}

	withoutBrokers(t, kafka, func() {
		for _, s := range services {
			// The record finishes now, so there is a commit to make and no one to take it.
			s.hold.Off()
			s.instance.AwaitLog(1, rig.LogHandled, rig.About(rig.Nth(10)))
			signalled := time.Now()
			s.instance.Terminate()
			requireTimelyExit(t, signalled)
		}
	})

	for _, s := range services {
		s.rig.Start("a")
	}
	for _, s := range services {
		s.rig.Verify(s.promises...)
		requireDeadLetters(t, s.rig)
	}
}

func withoutBrokers(t *testing.T, kafka *servers.Kafka, during func()) {
	t.Helper()
	defer func() {
		if err := errors.Join(kafka.Resume(), kafka.AwaitHealthy(t.Context())); err != nil {
			t.Fatal(err)
		}
	}()
	if err := kafka.Pause(); err != nil {
		t.Fatal(err)
	}
	during()
}
