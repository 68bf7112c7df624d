package fleet

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/internal/verify/probe"
)

// outputDelay limits the wait for the output of a process that has exited, which a subprocess may hold open.
const outputDelay = 2 * time.Second

// Process is one life of an instance.
type Process struct {
	Instance, Name string

	cmd      *exec.Cmd
	log      tail
	commands chan probe.Command
	done     chan struct{} // closed once it has exited, and its last note is read

	mu      sync.Mutex
	life    history.Process
	journal journal
}

func start(cmd *exec.Cmd, instance, name string) (*Process, error) {
	p := &Process{
		Instance: instance, Name: name, cmd: cmd, done: make(chan struct{}),
		// Room for every send that it may have, so that a paused process holds up nobody.
		commands: make(chan probe.Command, 2*probe.MaxUnsent),
		life:     history.Process{Name: name, Instance: instance, Started: time.Now()},
		journal:  newJournal(name),
	}
	cmd.Stderr, cmd.WaitDelay = &p.log, outputDelay
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go p.command(in)
	go p.listen(out)
	return p, nil
}

func (p *Process) command(in io.Writer) {
	for lines := json.NewEncoder(in); ; {
		select {
		case c := <-p.commands:
			_ = lines.Encode(c) // it fails only for a process that has gone
		case <-p.done:
			return
		}
	}
}

func (p *Process) listen(out io.Reader) {
	defer close(p.done)
	lines := bufio.NewReaderSize(out, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var note probe.Note
		if json.Unmarshal(line, &note) != nil {
			_, _ = p.log.Write(line) // the project's own code may print
			continue
		}
		p.mu.Lock()
		p.journal.enter(note)
		p.mu.Unlock()
	}
	_ = p.cmd.Wait() // the history has how it ended
	p.mu.Lock()
	defer p.mu.Unlock()
	p.life.Ended, p.life.Panicked = time.Now(), p.cmd.ProcessState.ExitCode() == 2 // as Go's runtime exits
}

// Tell queues a command.
func (p *Process) Tell(c probe.Command) {
	select {
	case p.commands <- c:
	case <-p.done:
	}
}

// CanSend reports whether the process is at work, with fewer than limit events unsent.
func (p *Process) CanSend(limit int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.journal.status.Ready.IsZero() && !p.dismissed() && p.journal.status.Unsent < min(limit, probe.MaxUnsent)
}

// Send gives the process events to send together, as the numbered batch.
func (p *Process) Send(c probe.Command, batch int) {
	p.mu.Lock()
	p.journal.give(c.Events, batch)
	p.mu.Unlock()
	p.Tell(c)
}

func (p *Process) dismissed() bool { return p.life.Killed || !p.life.Stopped.IsZero() }

// Status returns what the process has done lately.
func (p *Process) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.journal.snapshot()
}

// Spooled returns the ids of the events that it has reported as spooled.
func (p *Process) Spooled() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ids []string
	for _, s := range p.journal.sends {
		if s.Outcome == history.Spooled {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// Log returns the last lines of its standard error.
func (p *Process) Log() string { return p.log.String() }

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits until the process has exited, and returns its status, or -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Exited reports whether Done is closed.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Died reports whether the process has exited without being told to.
func (p *Process) Died() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.life.Ended.IsZero() && !p.dismissed()
}

// note changes the record of a process that is still alive.
func (p *Process) note(change func(*history.Process)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Ended.IsZero() {
		change(&p.life)
	}
}

// A signal fails only for a process that has gone, which Died reports.

// Kill is kill -9. It returns when the process has exited.
func (p *Process) Kill() {
	p.note(func(life *history.Process) { life.Killed = true })
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Stop sends SIGTERM.
func (p *Process) Stop() {
	p.note(func(life *history.Process) { life.Stopped = time.Now() })
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
}

// Pause sends SIGSTOP, and returns the function that sends SIGCONT.
func (p *Process) Pause() (resume func()) {
	from := time.Now()
	_ = p.cmd.Process.Signal(pauseSignal)
	return func() {
		_ = p.cmd.Process.Signal(resumeSignal)
		p.note(func(life *history.Process) {
			life.Pauses = append(life.Pauses, history.Span{From: from, To: time.Now()})
		})
	}
}
