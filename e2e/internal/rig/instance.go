package rig

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/kgen/kgen/e2e/internal/proc"
)

// Instance is one process of the service.
type Instance struct {
	Name string

	rig     *Rig
	process *proc.Process
	log     logFile
	ended   bool // the test expects it to be gone
}

// Start starts an instance with more KEY=VALUE variables. The name is also its
// transactional id, so starting a name again is that instance's restart.
func (r *Rig) Start(name string, env ...string) *Instance {
	r.t.Helper()
	return r.StartCommand(name, []string{"run"}, env...)
}

// StartReleased is Start for the build from before Upgrade.
func (r *Rig) StartReleased(name string, env ...string) *Instance {
	r.t.Helper()
	return r.start(name, exec.Command(r.build(r.project), "run"), env)
}

// StartCommand is Start for any of the service's commands.
func (r *Rig) StartCommand(name string, args []string, env ...string) *Instance {
	r.t.Helper()
	return r.start(name, exec.Command(r.binary, args...), env)
}

func (r *Rig) start(name string, cmd *exec.Cmd, env []string) *Instance {
	r.t.Helper()
	cmd.Env = slices.Concat(r.env, []string{"KAFKA_TRANSACTIONAL_ID=" + r.Group + "-" + name}, env)
	in := &Instance{Name: fmt.Sprintf("%s#%d", name, len(r.instances)+1), rig: r}
	in.log.path = r.path(in.Name + ".log")
	var err error
	in.process, err = proc.Start(cmd, in.log.path)
	r.must(err, "start "+in.Name)
	r.instances = append(r.instances, in)

	r.t.Cleanup(func() {
		in.process.Kill()
		if r.t.Failed() {
			r.t.Logf("the log of %s:\n%s", in.Name, in.Log().summary())
		}
	})
	return in
}

// PID returns the instance's process id.
func (in *Instance) PID() int { return in.process.PID() }

// PeakMemory returns the most bytes that the running instance has had resident.
func (in *Instance) PeakMemory() int {
	in.rig.t.Helper()
	peak, err := proc.PeakMemory(in.PID())
	in.rig.must(err, in.Name)
	return peak
}

// Kill is kill -9.
func (in *Instance) Kill() {
	in.rig.t.Helper()
	in.signal(syscall.SIGKILL)
	in.AwaitExit()
}

// Stop sends SIGTERM and requires a clean exit.
func (in *Instance) Stop() {
	in.rig.t.Helper()
	if status := in.Terminate(); status != 0 {
		in.rig.t.Fatalf("%s exited with status %d after SIGTERM", in.Name, status)
	}
}

// Terminate sends SIGTERM and returns the exit status.
func (in *Instance) Terminate() int {
	in.rig.t.Helper()
	in.signal(syscall.SIGTERM)
	return in.AwaitExit()
}

// Pause freezes the instance, as a long pause of its machine would.
func (in *Instance) Pause() {
	in.rig.t.Helper()
	in.signal(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (in *Instance) Resume() {
	in.rig.t.Helper()
	in.signal(syscall.SIGCONT)
}

// ExpectExit says that the instance may end by itself from now on, which would otherwise fail any wait.
func (in *Instance) ExpectExit() { in.ended = true }

// Exited reports whether the instance has ended.
func (in *Instance) Exited() bool { return in.process.Exited() }

// AwaitExit waits for the instance to end and returns its exit status.
func (in *Instance) AwaitExit() int {
	in.rig.t.Helper()
	in.ended = true
	return in.rig.awaitExit(in.Name, in.process)
}

func (r *Rig) awaitExit(name string, process *proc.Process) int {
	r.t.Helper()
	r.Await(name+" to exit", func(context.Context) error {
		if !process.Exited() {
			return errors.New("it is still running")
		}
		return nil
	})
	return process.ExitCode()
}

func (in *Instance) signal(sig syscall.Signal) {
	in.rig.t.Helper()
	in.rig.must(in.process.Signal(sig), in.Name)
}

// Log returns what the instance has logged so far.
func (in *Instance) Log() Log {
	in.rig.t.Helper()
	log, err := in.log.read()
	in.rig.must(err, "read the log of "+in.Name)
	return log
}

// AwaitLog waits until at least n entries pass all the filters, and returns them.
func (in *Instance) AwaitLog(n int, message string, filters ...Filter) Log {
	in.rig.t.Helper()
	var found Log
	in.rig.Await(fmt.Sprintf("%s to log %q", in.Name, message), func(context.Context) error {
		if found = in.Log().Find(message, filters...); len(found) < n {
			return fmt.Errorf("%d of %d entries", len(found), n)
		}
		return nil
	})
	return found
}

// AwaitRunningLog waits until one of the running instances has an entry that passes all the filters.
func (r *Rig) AwaitRunningLog(message string, filters ...Filter) {
	r.t.Helper()
	r.Await(fmt.Sprintf("a running instance to log %q", message), func(context.Context) error {
		if !slices.ContainsFunc(r.Running(), func(in *Instance) bool { return len(in.Log().Find(message, filters...)) > 0 }) {
			return errors.New("none has")
		}
		return nil
	})
}

// Log returns what all instances, running or not, have logged so far.
func (r *Rig) Log() Log {
	r.t.Helper()
	var all Log
	for _, in := range r.instances {
		all = append(all, in.Log()...)
	}
	return all
}

// Running returns the instances that the test has not ended.
func (r *Rig) Running() []*Instance {
	return slices.DeleteFunc(slices.Clone(r.instances), func(in *Instance) bool { return in.ended })
}
