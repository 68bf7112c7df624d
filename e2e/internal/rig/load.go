package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"time"

	"github.com/kgen/kgen/e2e/internal/proc"
)

// A load is 200 deposits a second, for five minutes at most.
const (
	loadTick  = 50 * time.Millisecond
	loadBurst = 10
	loadTicks = 6000
)

// Load is a steady stream of deposits through a generated produce command.
// Every tenth deposit is sent twice.
type Load struct {
	rig      *Rig
	process  *proc.Process
	outcomes bytes.Buffer
	stop     context.CancelFunc
	sent     chan int
}

// StartLoad starts sending to the input topic.
func (r *Rig) StartLoad() *Load {
	r.t.Helper()
	binary := r.binary
	if r.project.IsProcessor() {
		binary = r.build(r.lab.Producer)
	}
	l := &Load{rig: r, sent: make(chan int, 1)}
	cmd := exec.Command(binary, "produce", "--id-field", "id")
	cmd.Env, cmd.Stdout = r.env, &l.outcomes
	stdin, err := cmd.StdinPipe()
	r.must(err, "open a pipe to produce")
	l.process, err = proc.Start(cmd, r.path("produce.log"))
	r.must(err, "start produce")
	r.t.Cleanup(func() {
		l.process.Kill()
		if r.t.Failed() {
			r.t.Logf("the log of produce:\n%s", l.process.Tail(10))
		}
	})

	var ctx context.Context
	ctx, l.stop = context.WithCancel(r.t.Context())
	go func() {
		defer stdin.Close()
		l.sent <- feed(ctx, stdin)
	}()
	return l
}

// feed returns the number of lines that it wrote.
func feed(ctx context.Context, w io.Writer) (lines int) {
	encoder := json.NewEncoder(w)
	ticks := time.Tick(loadTick)
	for tick := range loadTicks {
		select {
		case <-ticks:
		case <-ctx.Done():
			return lines
		}
		first := tick * loadBurst
		// Half the resends follow the original closely, and half come seconds later.
		resend := first
		if tick%2 == 1 {
			resend = max(0, first-41*loadBurst) + 1
		}
		for n := first; n <= first+loadBurst; n++ {
			deposit := Nth(n)
			if n == first+loadBurst {
				deposit = Nth(resend)
			}
			if encoder.Encode(deposit) != nil {
				return lines // produce has gone, which Stop reports.
			}
			lines++
		}
	}
	return lines
}

// Stop ends the load. Every line must have been acknowledged, and be in the
// topic at the position that produce reported.
func (l *Load) Stop() {
	r := l.rig
	r.t.Helper()
	l.stop()
	if status := r.awaitExit("produce", l.process); status != 0 {
		r.t.Fatalf("produce exited with status %d", status)
	}

	type outcome struct {
		ID        string `json:"id"`
		Outcome   string `json:"outcome"`
		Partition int32  `json:"partition"`
		Offset    int64  `json:"offset"`
	}
	stored := map[outcome]bool{}
	for _, record := range r.Read(r.Topic) {
		stored[outcome{string(Header(record, "id")), "acknowledged", record.Partition, record.Offset}] = true
	}
	outcomes := JSONLines[outcome](r.t, l.outcomes.Bytes())
	if sent := <-l.sent; len(outcomes) != sent || len(stored) != sent {
		r.t.Fatalf("produce was given %d lines, reported %d and wrote %d", sent, len(outcomes), len(stored))
	}
	for _, o := range outcomes {
		if !stored[o] {
			r.t.Fatalf("produce reported %+v, which the topic does not bear out", o)
		}
	}
}
