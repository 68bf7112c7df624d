//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"
)

const (
	enter = "\r"
	down  = "\x1b[B"
)

var (
	cursorQuery = []byte("\x1b[6n")
	controls    = regexp.MustCompile(`\x1b(\[[0-9;?]*[a-zA-Z]|[78])|\r`)
)

// A terminal runs kgen on a pseudo-terminal of 80 columns.
type terminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	pty      *os.File
	initial  term.State
	output   []byte
	answered int // cursor queries
	seen     int // bytes of text that expect has passed
}

func startTerminal(t *testing.T, args ...string) *terminal {
	return startTerminalIn(t, t.TempDir(), args...)
}

func startTerminalIn(t *testing.T, dir string, args ...string) *terminal {
	cmd := command(t, dir, "kgen", args...)
	cmd.Env = append(os.Environ(), "TERM=xterm")
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	t.Cleanup(func() { master.Close() })
	tty := &terminal{t: t, cmd: cmd, pty: master}
	tty.initial = tty.mode()
	if err := pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return tty
}

func (tty *terminal) mode() term.State {
	state, err := term.GetState(int(tty.pty.Fd()))
	if err != nil {
		tty.t.Fatal(err)
	}
	return *state
}

func (tty *terminal) text() string { return controls.ReplaceAllString(string(tty.output), "") }

// read takes in more output, and answers its questions about the cursor.
func (tty *terminal) read() bool {
	buf := make([]byte, 4096)
	n, err := tty.pty.Read(buf)
	tty.output = append(tty.output, buf[:n]...)
	for ; tty.answered < bytes.Count(tty.output, cursorQuery); tty.answered++ {
		tty.send("\x1b[24;80R")
	}
	return err == nil
}

func (tty *terminal) send(keys string) {
	if _, err := tty.pty.WriteString(keys); err != nil {
		tty.t.Fatal(err)
	}
}

func (tty *terminal) expect(want string) {
	tty.t.Helper()
	for {
		if i := strings.Index(tty.text()[tty.seen:], want); i >= 0 {
			tty.seen += i + len(want)
			return
		}
		if !tty.read() {
			tty.t.Fatalf("waited for %q, but the output ended:\n%s", want, tty.text())
		}
	}
}

// answer waits for a prompt, and types keys at it.
func (tty *terminal) answer(prompt, keys string) {
	tty.t.Helper()
	tty.expect(prompt)
	tty.send(keys)
}

func (tty *terminal) expectExit(status int) {
	tty.t.Helper()
	for more := true; more; {
		more = tty.read()
	}
	if err := tty.cmd.Wait(); tty.cmd.ProcessState.ExitCode() != status {
		tty.t.Fatalf("got %v, want exit status %d:\n%s", err, status, tty.text())
	}
	if tty.mode() != tty.initial {
		tty.t.Error("the terminal's mode was not restored")
	}
	if left := snapshot(tty.cmd.Dir); status != 0 && left != "" {
		tty.t.Errorf("left behind: %.200s", left)
	}
}

func (tty *terminal) neverSaid(texts ...string) {
	tty.t.Helper()
	for _, text := range texts {
		if strings.Contains(tty.text(), text) {
			tty.t.Errorf("the output holds %q:\n%s", text, tty.text())
		}
	}
}
