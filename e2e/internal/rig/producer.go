package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/kgen/kgen/internal/verify/history"
)

// Producer is a produce command whose input the test writes, and whose
// outcomes it can read while the command runs.
type Producer struct {
	*Instance

	stdin  *os.File
	stdout string

	mu    sync.Mutex
	lines []Deposit
}

// StartProducer starts produce with more flags and KEY=VALUE variables.
func (r *Rig) StartProducer(flags []string, env ...string) *Producer {
	r.t.Helper()
	stdout, err := os.CreateTemp(r.dir, "outcomes-")
	r.must(err, "create a file for outcomes")
	defer stdout.Close()
	source, stdin, err := os.Pipe()
	r.must(err, "open a pipe to produce")
	defer source.Close()
	r.t.Cleanup(func() { _ = stdin.Close() })

	cmd := exec.Command(r.binary, append([]string{"produce", "--id-field", "id"}, flags...)...)
	cmd.Stdin, cmd.Stdout = source, stdout
	return &Producer{Instance: r.start("produce", cmd, env), stdin: stdin, stdout: stdout.Name()}
}

// Send gives the command a line for each deposit.
func (p *Producer) Send(deposits ...Deposit) {
	p.rig.t.Helper()
	p.rig.must(p.stdin.SetWriteDeadline(time.Now().Add(patience)), "limit a write to produce")
	p.rig.must(p.write(deposits), "write to produce")
}

func (p *Producer) write(deposits []Deposit) error {
	p.mu.Lock()
	p.lines = append(p.lines, deposits...)
	p.mu.Unlock()
	var text []byte
	for _, d := range deposits {
		line, _ := json.Marshal(d) // Strings and numbers always encode.
		text = append(append(text, line...), '\n')
	}
	_, err := p.stdin.Write(text)
	return err
}

// Lines returns how many lines the command has been given.
func (p *Producer) Lines() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.lines)
}

// Finish ends the input and returns the command's exit status.
func (p *Producer) Finish() int {
	p.rig.t.Helper()
	p.rig.must(p.stdin.Close(), "end the input of produce")
	return p.AwaitExit()
}

// Sends returns every line so far, each with the outcome that it has by now.
func (p *Producer) Sends() []history.Send {
	t := p.rig.t
	t.Helper()
	text, err := os.ReadFile(p.stdout)
	p.rig.must(err, "read the outcomes")
	p.mu.Lock()
	lines := slices.Clone(p.lines)
	p.mu.Unlock()

	sends := make([]history.Send, len(lines))
	for i, d := range lines {
		sends[i].Record = d.record()
	}
	type report struct {
		Line      int             `json:"line"`
		ID        string          `json:"id"`
		Outcome   history.Outcome `json:"outcome"`
		Partition int32           `json:"partition"`
		Offset    int64           `json:"offset"`
		Error     string          `json:"error"`
	}
	for _, o := range JSONLines[report](t, text[:bytes.LastIndexByte(text, '\n')+1]) {
		if o.Line < 1 || o.Line > len(sends) || sends[o.Line-1].ID != o.ID {
			t.Fatalf("produce reported %+v, which is not a line that it was given", o)
		}
		s := &sends[o.Line-1]
		if s.Outcome != history.Unreported {
			t.Fatalf("produce reported %+v after %q", o, s.Outcome)
		}
		s.Outcome, s.Partition, s.Offset, s.Error = o.Outcome, o.Partition, o.Offset, o.Error
	}
	return sends
}

// Tally counts the outcomes of sends.
func Tally(sends []history.Send) map[history.Outcome]int {
	count := map[history.Outcome]int{}
	for _, s := range sends {
		count[s.Outcome]++
	}
	return count
}

// AwaitOutcome waits until at least n lines, not counting the first skip, have an outcome.
func (p *Producer) AwaitOutcome(outcome history.Outcome, n, skip int) {
	p.rig.t.Helper()
	p.rig.Await(fmt.Sprintf("%d events after line %d to be %s", n, skip, outcome), func(context.Context) error {
		if count := Tally(p.Sends()[skip:]); count[outcome] < n {
			return fmt.Errorf("their outcomes are %v", count)
		}
		return nil
	})
}

// History returns the command's sends and what the topic holds.
func (p *Producer) History() history.History {
	r := p.rig
	r.t.Helper()
	h := history.History{Sends: p.Sends(), Input: r.input()}
	r.t.Logf("%s: outcomes %v, %d records", r.project.Name, Tally(h.Sends), len(h.Input))
	return h
}

// Verify fails the test for each promise that the command's sends broke.
func (p *Producer) Verify(promises ...history.Promise) history.History {
	p.rig.t.Helper()
	h := p.History()
	p.rig.Judge(h, promises...)
	return h
}
